package io.verbs4j.internal.os;

/** An event that resets itself when a wait takes it. One thread waits; any may set it. No garbage. */
public final class WindowsEvent {
    private static final long SET = WindowsKernel.LIBRARY.address("SetEvent");
    private static final long WAIT = WindowsKernel.LIBRARY.address("WaitForSingleObject");

    private final long handle;
    private boolean closed;

    public WindowsEvent() {
        handle = WindowsKernel.LIBRARY.callLong("CreateEventW", 0L, 0, 0, 0L);
        if (handle == 0) {
            throw WindowsKernel.shortage("CreateEvent", "a wait");
        }
    }

    public long handle() {
        return handle;
    }

    /** Does nothing after the close. The caller removes arguments on x64, so a spare one does no harm. */
    public synchronized void set() {
        if (!closed) {
            PointerCall.call(SET, handle, 0);
        }
    }

    public void await(int timeoutMillis) {
        PointerCall.call(WAIT, handle, timeoutMillis);
    }

    /** The caller ensures that nobody waits, now or later. */
    public synchronized void close() {
        if (!closed) {
            closed = true;
            WindowsKernel.close(handle);
        }
    }
}

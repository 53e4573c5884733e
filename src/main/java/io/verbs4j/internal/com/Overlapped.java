package io.verbs4j.internal.com;

import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.os.WindowsEvent;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An {@code OVERLAPPED} of one object, with room behind it for a call's output. One call at a time uses it, and one thread.
 *
 * <p>Windows cancels a call that has an event when the thread that started it ends. Many calls share one event, since a
 * thread can wait on 64 at most, and starting a call resets that event.
 */
public final class Overlapped {
    private static final int STATUS = 0; // C: OVERLAPPED.Internal
    private static final int EVENT = 24; // C: OVERLAPPED.hEvent
    private static final int OUTPUT = 32; // C: sizeof(OVERLAPPED)
    private static final int NO_MEMORY = 0xC0000017; // C: STATUS_NO_MEMORY
    private static final int SCRATCH = OUTPUT + Long.BYTES;

    /** In an event's handle, this bit keeps the call off the file's completion port. */
    private static final long OFF_PORT = 1;

    private final NativeBlock block = new NativeBlock(SCRATCH + Long.BYTES);
    private final Com object;
    private final long getResult;
    private final @Nullable WindowsEvent event;
    private boolean started;
    private int status;

    Overlapped(Com object, @Nullable WindowsEvent event) {
        this.object = object;
        this.event = event;
        getResult = object.address(Com.GET_RESULT);
        block.bytes().putLong(EVENT, event == null ? 0 : event.handle() | OFF_PORT);
    }

    public long address() {
        return block.address();
    }

    public long outputAddress() {
        return block.address() + OUTPUT;
    }

    public int output() {
        return block.bytes().getInt(OUTPUT);
    }

    /** Starts a method whose last argument is the {@code OVERLAPPED}. */
    public void start(Slot method, String subject, Object... arguments) {
        startWith(method, subject, Com.append(arguments, address()));
    }

    /** Starts a method whose arguments include {@link #address()}. It sets the event, in case it has reset it for another call. */
    public void startWith(Slot method, String subject, Object... arguments) {
        try {
            starting();
            started(object.invoke(method, arguments), method, subject);
        } finally {
            setEvent();
        }
    }

    /** Comes before the native call, so that one that an error of the JVM prevents reads as failed. */
    void starting() {
        block.bytes().putInt(STATUS, NO_MEMORY);
        status = Com.PENDING;
        started = true;
    }

    /** Takes the native call's result. A call that fails at once never completes. No garbage unless it failed. */
    void started(int result, Slot method, String subject) {
        if (!object.dialect.hasStarted(result)) {
            status = result;
            started = result == 0;
            object.dialect.check(result, method, subject);
        }
    }

    /** Runs a short call to its end. Nobody else may wait on the event. */
    public void run(Slot method, String subject, Object... arguments) {
        start(method, subject, arguments);
        while (isPending()) {
            Objects.requireNonNull(event).await(100);
        }
        finish();
        object.dialect.check(status, method, subject);
    }

    private void setEvent() {
        if (event != null) {
            event.set();
        }
    }

    public boolean isIdle() {
        return !started;
    }

    public boolean isPending() {
        if (started && status == Com.PENDING) {
            boolean ended = block.bytes().getInt(STATUS) != Com.PENDING;
            status = object.dialect.overlappedResult(getResult, object.pointer(), address(), address() + SCRATCH);
            if (ended && status == Com.PENDING) {
                setEvent(); // the library has started a second step, which has reset it
            }
        }
        return started && status == Com.PENDING;
    }

    public boolean isDone() {
        return started && !isPending();
    }

    /** Returns the status of a call that is done. */
    public int status() {
        return status;
    }

    /** Becomes idle. The call must not be pending. */
    public void finish() {
        started = false;
    }

    void free() {
        block.free();
    }
}

package io.verbs4j.internal.os;

import io.verbs4j.internal.base.Cleanup;

/** An I/O completion port. One thread takes packets; any may post them. Its handle is closed when it is collected. */
public final class WindowsPort {
    private static final long TAKE = WindowsKernel.LIBRARY.address("GetQueuedCompletionStatus");
    private static final long POST = WindowsKernel.LIBRARY.address("PostQueuedCompletionStatus");
    private static final long INFINITE = 0xFFFFFFFFL;
    private static final long BYTES = 0;
    private static final long KEY = 8;
    private static final long OVERLAPPED = 16;

    private final NativeBlock packet = new NativeBlock(OVERLAPPED + Long.BYTES);
    private final long handle;

    public WindowsPort() {
        // The last argument lets any number of threads run at once.
        // Otherwise one that took a packet long ago would hold back its successor.
        long port = WindowsKernel.LIBRARY.callLong("CreateIoCompletionPort", -1L, 0L, 0L, Integer.MAX_VALUE);
        if (port == 0) {
            throw WindowsKernel.shortage("CreateIoCompletionPort", "a wait");
        }
        handle = port;
        Cleanup.register(this, () -> WindowsKernel.close(port));
    }

    /** Makes a file's overlapped calls report here, for as long as the file is open. */
    public void bind(long file) {
        if (WindowsKernel.LIBRARY.callLong("CreateIoCompletionPort", file, handle, 0L, 0) == 0) {
            throw WindowsKernel.shortage("CreateIoCompletionPort", "a device's file");
        }
    }

    /** Queues a packet as if a call had ended. No garbage. */
    public void post(long overlapped) {
        PointerCall.call(POST, handle, 0, 0, overlapped);
    }

    /** Sleeps until there is a packet, of a call that succeeded or failed, and returns its {@code OVERLAPPED}. No garbage. */
    public long take() {
        long at = packet.address();
        WideCall.call(TAKE, handle, at + BYTES, at + KEY, at + OVERLAPPED, INFINITE);
        return packet.bytes().getLong((int) OVERLAPPED);
    }
}

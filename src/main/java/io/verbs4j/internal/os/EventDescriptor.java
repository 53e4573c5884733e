package io.verbs4j.internal.os;

/** A Linux eventfd: a descriptor that is readable from {@link #set} until {@link #clear}. No garbage. */
final class EventDescriptor {
    private static final long READ = Libc.LIBRARY.address("read");
    private static final long WRITE = Libc.LIBRARY.address("write");
    private static final long CLOSE = Libc.LIBRARY.address("close");

    /** The number 1, and behind it room for the count that a read gives. */
    private final NativeBlock block = new NativeBlock(2L * Long.BYTES);

    private int number;

    EventDescriptor() {
        block.bytes().putLong(0, 1);
        number = Libc.LIBRARY.callInt("eventfd", 0, Libc.O_NONBLOCK | Libc.O_CLOEXEC);
        if (number < 0) {
            throw Errno.failure("eventfd", "a wait", SharedLibrary.errno());
        }
    }

    int number() {
        return number;
    }

    void set() {
        PointerCall.call(WRITE, number, block.address(), Long.BYTES);
    }

    void clear() {
        PointerCall.call(READ, number, block.address() + Long.BYTES, Long.BYTES);
    }

    /** May be repeated. The caller ensures that nobody uses the descriptor, now or later. */
    void close() {
        PointerCall.call(CLOSE, number, 0);
        number = -1;
        block.free();
    }
}

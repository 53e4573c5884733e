package io.verbs4j.internal.os;

import com.sun.jna.Pointer;

/** Holds the C library. Linux only. */
public final class Libc {
    static final SharedLibrary LIBRARY = new SharedLibrary("libc.so.6");

    private static final int F_GETFL = 3;
    private static final int F_SETFL = 4;
    static final int O_NONBLOCK = 0x800;
    static final int O_CLOEXEC = 0x80000;

    private Libc() {}

    public static void setNonBlocking(int descriptor) {
        int flags = LIBRARY.callInt("fcntl", descriptor, F_GETFL, 0);
        if (flags < 0 || LIBRARY.callInt("fcntl", descriptor, F_SETFL, flags | O_NONBLOCK) < 0) {
            throw Errno.failure("fcntl", "descriptor " + descriptor, SharedLibrary.errno());
        }
    }

    static String describe(int errno) {
        return new Pointer(LIBRARY.callLong("strerror", errno)).getString(0);
    }
}

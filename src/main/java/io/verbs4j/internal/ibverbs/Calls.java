package io.verbs4j.internal.ibverbs;

import com.sun.jna.Pointer;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.SharedLibrary;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Calls into one library, each by its own error convention. */
final class Calls {
    /**
     * The flag behind {@code RDMAV_ALLOW_DISASSOC_DESTROY}. Without it a destroy after a removal frees nothing in this
     * process, and the rings that stay mapped keep the device's file open.
     */
    private static final String FREE_AFTER_REMOVAL = "verbs_allow_disassociate_destroy";

    final SharedLibrary library;

    private final Runnable whenBusy;
    private volatile boolean sawRemoval;

    Calls(SharedLibrary library) {
        this(library, () -> {});
    }

    /** Creates one device's calls. {@code whenBusy} frees what may keep a destroy from succeeding. */
    Calls(SharedLibrary library, Runnable whenBusy) {
        this.library = library;
        this.whenBusy = whenBusy;
    }

    /** Returns a zeroed struct on the heap. Pass its {@code array()}, which JNA copies in and out. */
    static ByteBuffer struct(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.nativeOrder());
    }

    /** Reads a pointer field of a struct that the library owns. */
    static long pointerAt(long struct, int offset) {
        return new Pointer(struct).getLong(offset);
    }

    static int intAt(long struct, int offset) {
        return new Pointer(struct).getInt(offset);
    }

    /** For calls that return NULL and set errno. */
    long create(String call, String subject, Object... arguments) {
        long result = library.callLong(call, arguments);
        if (result == 0) {
            throw Errno.failure(call, subject, SharedLibrary.errno());
        }
        return result;
    }

    /** For calls that return the error number. */
    void returningErrno(String call, String subject, Object... arguments) {
        int errno = errnoOf(library.callInt(call, arguments));
        if (errno != 0) {
            throw Errno.failure(call, subject, errno);
        }
    }

    /** For calls that return -1 and set errno. */
    void settingErrno(String call, String subject, Object... arguments) {
        if (library.callInt(call, arguments) != 0) {
            throw Errno.failure(call, subject, SharedLibrary.errno());
        }
    }

    /** For destroy calls that return the error number. */
    void destroy(String call, String subject, long handle) {
        int errno = errnoOf(library.callInt(call, handle));
        if (errno == Errno.EBUSY) {
            whenBusy.run();
            errno = errnoOf(library.callInt(call, handle));
        }
        if (errno == Errno.EIO && library.has(FREE_AFTER_REMOVAL)) {
            new Pointer(library.address(FREE_AFTER_REMOVAL)).setByte(0, (byte) 1);
            errno = errnoOf(library.callInt(call, handle));
        }
        if (errno == Errno.EIO) {
            sawRemoval = true;
        }
        checkDestroyed(call, subject, errno);
    }

    /** Says whether a {@link #destroy} has found the device removed. */
    boolean sawRemoval() {
        return sawRemoval;
    }

    /** EIO means that the device was removed, and the kernel has destroyed the object already. */
    static void checkDestroyed(String call, String subject, int result) {
        int errno = errnoOf(result);
        if (errno != 0 && errno != Errno.EIO) {
            throw Errno.failure(call, subject, errno);
        }
    }

    /** Some providers negate the number, and a few paths return -1 and set errno. */
    static int errnoOf(int result) {
        return result == -1 && SharedLibrary.errno() != 0 ? SharedLibrary.errno() : Math.abs(result);
    }
}

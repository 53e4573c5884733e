package io.verbs4j.internal.os;

import com.sun.jna.Platform;

/** Makes every running thread of this process execute a memory barrier, without stopping any. No garbage. */
public final class ProcessBarrier {
    private static final int SYS_MEMBARRIER = Platform.isARM() ? 283 : 324;
    private static final int MEMBARRIER_CMD_PRIVATE_EXPEDITED = 8;
    private static final int MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED = 16;

    /** {@code syscall}, or {@code FlushProcessWriteBuffers}, which ignores the arguments. */
    private static final long FUNCTION = Platform.isWindows()
            ? WindowsKernel.LIBRARY.address("FlushProcessWriteBuffers")
            : Libc.LIBRARY.address("syscall");

    private ProcessBarrier() {}

    /** Prepares the process for {@link #run}, and says whether the host allows it. A seccomp filter may not. */
    public static boolean register() {
        return Platform.isWindows()
                || ((Platform.isIntel() || Platform.isARM()) && call(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0);
    }

    public static void run() {
        call(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    }

    private static int call(int command) {
        return (int) PointerCall.call(FUNCTION, SYS_MEMBARRIER, command, 0, 0);
    }
}

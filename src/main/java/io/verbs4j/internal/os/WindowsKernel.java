package io.verbs4j.internal.os;

import io.verbs4j.model.RdmaException;

/** Holds {@code kernel32.dll}. Windows only. */
public final class WindowsKernel {
    static final SharedLibrary LIBRARY = new SharedLibrary("kernel32");

    private static final int GENERIC_READ_AND_WRITE = 0xC0000000;
    private static final int SHARE_READ_AND_WRITE = 3;
    private static final int OPEN_EXISTING = 3;

    private WindowsKernel() {}

    static RdmaException shortage(String call, String subject) {
        return new RdmaException(
                RdmaException.Reason.OUT_OF_RESOURCES,
                call + " failed for " + subject + ": Windows error " + SharedLibrary.errno()
                        + ". Ask for less, or close unused objects");
    }

    public static void close(long handle) {
        LIBRARY.callInt("CloseHandle", handle);
    }

    /** Replaces each {@code %NAME%} in a path that ends with a zero character. */
    public static String expandVariables(String path) {
        char[] expanded = new char[Short.MAX_VALUE];
        int withZero = LIBRARY.callInt("ExpandEnvironmentStringsW", path.toCharArray(), expanded, expanded.length);
        return new String(expanded, 0, Math.max(0, Math.min(withZero, expanded.length) - 1));
    }

    /** Sends one control request to a driver, and returns 0 or the Windows error. */
    public static int control(String driver, int code, byte[] input, byte[] output) {
        long file = LIBRARY.callLong(
                "CreateFileA", driver, GENERIC_READ_AND_WRITE, SHARE_READ_AND_WRITE, 0L, OPEN_EXISTING, 0, 0L);
        if (file == -1) {
            return SharedLibrary.errno();
        }
        int done = LIBRARY.callInt(
                "DeviceIoControl", file, code, input, input.length, output, output.length, new int[1], 0L);
        int error = done == 0 ? SharedLibrary.errno() : 0;
        close(file);
        return error;
    }
}

package io.verbs4j.internal.os;

import com.sun.jna.Function;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import java.util.Map;

/**
 * A native library, called through JNA for the control path. A pointer argument is a {@code long}, or a {@code byte[]}
 * that is copied in and out. Keep the object for as long as the library is used. Thread-safe.
 */
public final class SharedLibrary {
    /** RTLD_NOW without RTLD_GLOBAL, so that the software device and the real libraries cannot capture each other. */
    private static final int OPEN_FLAGS = 2;

    private final NativeLibrary library;

    /** Opens a library by file name or path, or throws {@link UnsatisfiedLinkError}. */
    public SharedLibrary(String name) {
        library = NativeLibrary.getInstance(
                name, Platform.isWindows() ? Map.of() : Map.of(Library.OPTION_OPEN_FLAGS, OPEN_FLAGS));
    }

    public boolean has(String symbol) {
        try {
            return address(symbol) != 0;
        } catch (UnsatisfiedLinkError e) {
            return false;
        }
    }

    public long address(String symbol) {
        return Pointer.nativeValue(library.getFunction(symbol));
    }

    public int callInt(String symbol, Object... arguments) {
        return (int) callLong(symbol, arguments);
    }

    public long callLong(String symbol, Object... arguments) {
        return invoke(library.getFunction(symbol), arguments);
    }

    /** Calls a function that has an address but no symbol. */
    public static long callAt(long function, Object... arguments) {
        return invoke(Function.getFunction(new Pointer(function)), arguments);
    }

    private static long invoke(Function function, Object[] arguments) {
        // Not every failure sets errno, and a value left by an earlier call would name the wrong cause.
        Native.setLastError(0);
        return function.invokeLong(arguments);
    }

    /** Returns errno, or the Windows error, as this thread's last call left it. It means something only after a failure. */
    public static int errno() {
        return Native.getLastError();
    }
}

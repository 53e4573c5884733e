package io.verbs4j.internal.os;

import com.kenai.jffi.Library;
import com.sun.jna.Function;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import io.verbs4j.internal.base.Headroom;
import java.io.BufferedReader;
import java.io.File;
import java.io.FileReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A native library, called through JNA for the control path. A pointer argument is a {@code long}, or a {@code byte[]}
 * that is copied in and out. Keep the object for as long as the library is used. Thread-safe.
 */
public final class SharedLibrary {
    /** Local, so that the software device and the real libraries cannot capture each other. */
    private static final int OPEN_FLAGS = Library.NOW | Library.LOCAL;

    /** Its finalizer unloads the library. */
    private final Library library;

    private final String name;
    private final Map<String, Function> functions = new ConcurrentHashMap<>();

    /**
     * Opens a library by file name or path, or throws {@link UnsatisfiedLinkError}. It looks in the folders of
     * {@code jna.library.path}, then for a copy that the process has already loaded, and then where the system looks.
     */
    public SharedLibrary(String name) {
        this.name = name;
        // JNA's own loader would start a thread that keeps this library's class loader for good.
        Library opened = Library.openLibrary(locate(name), OPEN_FLAGS);
        if (opened == null) {
            throw new UnsatisfiedLinkError("cannot load " + name + ": " + Library.getLastError());
        }
        library = opened;
    }

    private static String locate(String name) {
        for (String folder : System.getProperty("jna.library.path", "").split(File.pathSeparator, -1)) {
            for (String file : List.of(name, System.mapLibraryName(name))) {
                File found = new File(folder, file);
                if (!folder.isEmpty() && found.isFile()) {
                    return found.getAbsolutePath();
                }
            }
        }
        return NativeSupport.isWindows() ? name : alreadyLoaded(name);
    }

    /** Returns the path of a library of that file name which the process has loaded, or else the name. */
    private static String alreadyLoaded(String name) {
        try (BufferedReader maps = new BufferedReader(new FileReader("/proc/self/maps", StandardCharsets.UTF_8))) {
            for (String line = maps.readLine(); line != null; line = maps.readLine()) {
                if (line.endsWith("/" + name)) {
                    return line.substring(line.indexOf('/'));
                }
            }
        } catch (IOException noProcFileSystem) {
            // The system's own search follows.
        }
        return name;
    }

    public boolean has(String symbol) {
        return functions.containsKey(symbol) || library.getSymbolAddress(symbol) != 0;
    }

    public long address(String symbol) {
        return Pointer.nativeValue(function(symbol));
    }

    private Function function(String symbol) {
        Function function = functions.get(symbol);
        if (function == null) {
            long address = library.getSymbolAddress(symbol);
            if (address == 0) {
                throw new UnsatisfiedLinkError(name + " has no function " + symbol);
            }
            function = Function.getFunction(new Pointer(address));
            functions.put(symbol, function);
        }
        return function;
    }

    public int callInt(String symbol, Object... arguments) {
        return (int) callLong(symbol, arguments);
    }

    public long callLong(String symbol, Object... arguments) {
        return invoke(function(symbol), arguments);
    }

    /** Calls a function that has an address but no symbol. */
    public static long callAt(long function, Object... arguments) {
        return invoke(Function.getFunction(new Pointer(function)), arguments);
    }

    private static long invoke(Function function, Object[] arguments) {
        // JNA calls back into Java for an array's type. If that overflows the stack, it passes the array's JNI handle
        // in place of its bytes, and the function then writes over the JVM's own memory.
        for (Object argument : arguments) {
            if (!(argument instanceof Number)) {
                Headroom.requireUpcallStack();
                break;
            }
        }
        // Not every failure sets errno, and a value left by an earlier call would name the wrong cause.
        Native.setLastError(0);
        return function.invokeLong(arguments);
    }

    /** Returns errno, or the Windows error, as this thread's last call left it. It means something only after a failure. */
    public static int errno() {
        return Native.getLastError();
    }
}

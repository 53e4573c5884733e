package io.verbs4j.internal.os;

import com.sun.jna.Native;
import com.sun.jna.Platform;
import io.verbs4j.model.RdmaException;
import java.io.IOException;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;

/** Starts JNA and jffi, which unpack a library each, and turns their failures into one clear message. */
public final class NativeSupport {
    private static final String FOLDER_PROPERTY = "verbs4j.tmpdir";
    private static volatile boolean ready;

    private NativeSupport() {}

    /** Must be called before any other class of this package is touched. */
    public static synchronized void require() {
        if (ready) {
            return;
        }
        String folder = System.getProperty(FOLDER_PROPERTY);
        if (folder != null) {
            try {
                Files.createDirectories(folder());
            } catch (IOException e) {
                throw cannotUnpack("the native libraries", e);
            }
            System.getProperties().putIfAbsent("jna.tmpdir", folder);
            System.getProperties().putIfAbsent("jffi.extract.dir", folder);
        }
        if (!(Platform.isLinux() || Platform.isWindows())
                || !Platform.is64Bit()
                || ByteOrder.nativeOrder() != ByteOrder.LITTLE_ENDIAN) {
            throw new RdmaException(
                    RdmaException.Reason.UNSUPPORTED,
                    "verbs4j runs on 64-bit little-endian Linux and Windows, not on " + System.getProperty("os.name")
                            + " " + System.getProperty("os.arch"));
        }
        try {
            Native.getLastError();
            PointerCall.load();
        } catch (LinkageError e) {
            throw cannotUnpack("the native part of JNA or jnr-ffi", e);
        }
        ready = true;
    }

    public static boolean isWindows() {
        return Platform.isWindows();
    }

    /** Returns the folder that native libraries are unpacked into. */
    public static Path folder() {
        return Path.of(System.getProperty(FOLDER_PROPERTY, System.getProperty("java.io.tmpdir")));
    }

    public static RdmaException cannotUnpack(String what, Throwable cause) {
        String detail = String.valueOf(cause.getMessage()).lines().findFirst().orElse("");
        return new RdmaException(
                RdmaException.Reason.NO_LIBRARY,
                "cannot unpack and load " + what + " (" + detail + "). If " + folder()
                        + " is read-only or mounted noexec, set -D" + FOLDER_PROPERTY
                        + "=FOLDER to a folder that allows writing and executing",
                cause);
    }
}

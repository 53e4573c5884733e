package io.verbs4j.internal.ibverbs;

import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import io.verbs4j.internal.os.NativeSupport;
import io.verbs4j.internal.os.PrivateFolder;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.model.RdmaException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Unpacks the software device from the jar, and loads it once. */
public final class SoftLibrary {
    private static final String RESOURCE = "libsoftverbs-" + Platform.ARCH.replace("x86-64", "x86_64") + ".so";
    private static @Nullable SharedLibrary library;

    private SoftLibrary() {}

    public static boolean isBundled() {
        return Platform.isLinux() && SoftLibrary.class.getResource(RESOURCE) != null;
    }

    public static synchronized SharedLibrary get() {
        if (library == null) {
            NativeSupport.require();
            try (PrivateFolder folder = PrivateFolder.create()) {
                Path file = folder.path().resolve("libsoftverbs.so");
                writeTo(file);
                library = new SharedLibrary(file.toString());
            } catch (IOException | UnsatisfiedLinkError e) {
                throw NativeSupport.cannotLoad("the software device", e);
            }
        }
        return library;
    }

    /** Writes into the file rather than replacing it, so that a private temporary file stays private. */
    public static void writeTo(Path file) throws IOException {
        try (InputStream in = isBundled() ? SoftLibrary.class.getResourceAsStream(RESOURCE) : null) {
            if (in == null) {
                throw new RdmaException(
                        RdmaException.Reason.NO_LIBRARY,
                        "this jar has no software device for " + System.getProperty("os.name") + " " + Platform.ARCH
                                + ". It needs Linux, and a jar built there with a C compiler");
            }
            Files.write(file, in.readAllBytes());
        }
    }

    /** Calls an export that returns a string or NULL. */
    public static String text(String symbol) {
        long text = get().callLong(symbol);
        return text == 0 ? "" : new Pointer(text).getString(0);
    }
}

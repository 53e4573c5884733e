package io.verbs4j.internal.os;

import io.verbs4j.model.RdmaException;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A new folder that only this user can enter, for unpacking native libraries: nobody else can swap one between its
 * writing and its loading. Closing it removes it with its files, which a loaded library no longer needs.
 */
public final class PrivateFolder implements AutoCloseable {
    private static final String PROPERTY = "verbs4j.tmpdir";

    /** More than JNA's and jffi's libraries take together. */
    private static final int NEEDED_BYTES = 512 << 10;

    private final Path path;

    private PrivateFolder(Path path) {
        this.path = path;
    }

    /** Returns the folder that private ones are made in. */
    static Path parent() {
        return Path.of(System.getProperty(PROPERTY, System.getProperty("java.io.tmpdir")))
                .toAbsolutePath();
    }

    /** Creates the folder, and makes sure that a library can be written and run there, or says why not. */
    public static PrivateFolder create() {
        Path parent = parent();
        PrivateFolder folder;
        try {
            if (System.getProperty(PROPERTY) != null && !Files.isDirectory(parent)) {
                Files.createDirectories(parent);
            }
            folder = new PrivateFolder(Files.createTempDirectory(parent, "verbs4j-"));
        } catch (IOException e) {
            throw unusable(parent, Files.isDirectory(parent) ? "cannot be written (" + e + ")" : "is no folder", e);
        }
        try {
            folder.probe(parent);
            return folder;
        } catch (RuntimeException | Error e) {
            folder.close();
            throw e;
        }
    }

    private void probe(Path parent) {
        File probe = path.resolve("probe").toFile();
        try {
            Files.write(probe.toPath(), new byte[NEEDED_BYTES]);
        } catch (IOException e) {
            throw unusable(parent, "cannot take " + NEEDED_BYTES + " bytes (" + e + ")", e);
        }
        // The kernel denies the right to execute any file of a noexec mount.
        boolean runs = !probe.setExecutable(true) || probe.canExecute();
        probe.delete();
        if (!runs) {
            throw unusable(parent, "is mounted noexec", null);
        }
    }

    private static RdmaException unusable(Path parent, String why, @Nullable Throwable cause) {
        return new RdmaException(
                RdmaException.Reason.NO_LIBRARY,
                "cannot unpack native libraries: " + parent + " " + why + ". Set -D" + PROPERTY
                        + "=FOLDER to a folder that allows writing and executing",
                cause);
    }

    public Path path() {
        return path;
    }

    @Override
    public void close() {
        File[] files = path.toFile().listFiles();
        for (File file : files == null ? new File[0] : files) {
            file.delete();
        }
        path.toFile().delete();
    }
}

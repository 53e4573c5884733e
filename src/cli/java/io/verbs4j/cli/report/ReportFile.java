package io.verbs4j.cli.report;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.ThreadLocalRandom;

/** A file that is replaced whole or not at all. Immutable. */
public final class ReportFile {
    private final Path given;

    private ReportFile(Path given) {
        this.given = given;
    }

    /** Finds out now, before a long run, whether the file can be written. It changes nothing. */
    public static ReportFile checked(Path file) throws IOException {
        ReportFile report = new ReportFile(file);
        try {
            Files.delete(draft(report.target(), "\n"));
        } catch (IOException e) {
            throw report.failure(e);
        }
        return report;
    }

    /** Writes beside the file and then renames, so that a failure leaves the old file as it was. */
    public void write(String text) throws IOException {
        try {
            Path target = target();
            Path draft = draft(target, text);
            try {
                Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
            } finally {
                Files.deleteIfExists(draft);
            }
        } catch (IOException e) {
            throw failure(e);
        }
    }

    private Path target() throws IOException {
        if (!Files.exists(given)) {
            return given.toAbsolutePath();
        }
        // A rename would put the page in the place of a device, a pipe or a link.
        if (!Files.isRegularFile(given)) {
            throw new IOException(Files.isDirectory(given) ? "it is a folder" : "it is not a regular file");
        }
        if (!Files.isWritable(given)) {
            throw new AccessDeniedException(given.toString());
        }
        return given.toRealPath();
    }

    /** Not a temporary file of the JDK's, which only its owner could read. */
    private static Path draft(Path target, String text) throws IOException {
        Path draft = target.resolveSibling(
                ".verbs4j-" + Long.toHexString(ThreadLocalRandom.current().nextLong()));
        // This is where a name that is too long shows.
        try {
            Files.getLastModifiedTime(target);
        } catch (NoSuchFileException expected) {
            // The file is new.
        }
        try {
            return Files.writeString(draft, text, StandardOpenOption.CREATE_NEW, StandardOpenOption.SYNC);
        } catch (IOException e) {
            draft.toFile().delete();
            throw e;
        }
    }

    private IOException failure(IOException cause) {
        String reason;
        if (cause instanceof NoSuchFileException) {
            reason = "its folder does not exist";
        } else if (cause instanceof AccessDeniedException) {
            reason = "permission denied";
        } else {
            reason = cause instanceof FileSystemException known ? known.getReason() : cause.getMessage();
        }
        return new IOException("cannot write the report " + given + ": " + reason, cause);
    }

    @Override
    public String toString() {
        return given.toString();
    }
}

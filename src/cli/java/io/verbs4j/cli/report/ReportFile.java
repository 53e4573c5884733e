package io.verbs4j.cli.report;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.concurrent.ThreadLocalRandom;

/** The file of a report. It replaces only an earlier report or an empty file, whole or not at all. Immutable. */
public final class ReportFile {
    private static final int LARGEST_REPORT = 16 << 20;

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
        if (!Files.exists(given, LinkOption.NOFOLLOW_LINKS)) {
            return given.toAbsolutePath();
        }
        // A rename would put the page in the place of a device, a pipe or a link.
        if (!Files.isRegularFile(given)) {
            throw new IOException(Files.isDirectory(given) ? "it is a folder" : "it is not a regular file");
        }
        if (!Files.isWritable(given)) {
            throw new AccessDeniedException(given.toString());
        }
        if (Files.size(given) > 0 && !isReport(given)) {
            throw new IOException("it exists and is not a report of verbs4j; delete it or choose another name");
        }
        return given.toRealPath();
    }

    private static boolean isReport(Path file) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            String text = new String(in.readNBytes(LARGEST_REPORT), StandardCharsets.ISO_8859_1);
            return text.startsWith("<!DOCTYPE html>")
                    && text.contains("id=\"verbs4j-report\">{\"format\":\"verbs4j-report\"");
        }
    }

    /** Writes the text beside the target. The draft has the access rights of the target, or the usual ones if that is new. */
    private static Path draft(Path target, String text) throws IOException {
        Path draft = target.resolveSibling(
                ".verbs4j-" + Long.toHexString(ThreadLocalRandom.current().nextLong()));
        try {
            try {
                // Also fails for a name that is too long.
                Files.copy(target, draft, StandardCopyOption.COPY_ATTRIBUTES);
                keepFromOtherGroup(target, draft);
            } catch (NoSuchFileException isNew) {
                Files.createFile(draft);
            }
            return Files.writeString(draft, text, StandardOpenOption.TRUNCATE_EXISTING, StandardOpenOption.SYNC);
        } catch (IOException e) {
            draft.toFile().delete();
            throw e;
        }
    }

    /** If this user could not give the draft the target's group, another group must not get that group's rights. */
    private static void keepFromOtherGroup(Path target, Path draft) throws IOException {
        PosixFileAttributeView view = Files.getFileAttributeView(draft, PosixFileAttributeView.class);
        if (view != null && !view.readAttributes().group().equals(Files.getAttribute(target, "posix:group"))) {
            view.setPermissions(PosixFilePermissions.fromString("rw-------"));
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

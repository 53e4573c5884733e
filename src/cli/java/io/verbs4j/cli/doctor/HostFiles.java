package io.verbs4j.cli.doctor;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The files of a Linux host, by their absolute names. What cannot be read counts as absent, since the doctor must give
 * an answer to any user in any container.
 *
 * @param usable says whether this process may read and write a file
 */
record HostFiles(Path root, Predicate<Path> usable) {
    static HostFiles real() {
        return new HostFiles(Path.of("/"), file -> Files.isReadable(file) && Files.isWritable(file));
    }

    private Path path(String name) {
        return root.resolve(name.substring(1));
    }

    boolean exists(String name) {
        return Files.exists(path(name));
    }

    boolean canUse(String name) {
        return usable.test(path(name));
    }

    String read(String name) {
        try {
            return new String(Files.readAllBytes(path(name)), StandardCharsets.UTF_8).strip();
        } catch (IOException e) {
            return "";
        }
    }

    /** Returns the first group of the first match in a file. */
    Optional<String> find(String name, String regex) {
        Matcher matcher = Pattern.compile(regex, Pattern.MULTILINE).matcher(read(name));
        return matcher.find() ? Optional.of(matcher.group(1)) : Optional.empty();
    }

    List<String> list(String folder) {
        try (Stream<Path> entries = Files.list(path(folder))) {
            return entries.map(entry -> String.valueOf(entry.getFileName()))
                    .sorted()
                    .toList();
        } catch (IOException e) {
            return List.of();
        }
    }

    /** Returns a file's mode and owners, as {@code ls -l} shows them. */
    String rights(String name) {
        try {
            PosixFileAttributes file = Files.readAttributes(path(name), PosixFileAttributes.class);
            return PosixFilePermissions.toString(file.permissions()) + " "
                    + file.owner().getName() + " " + file.group().getName();
        } catch (IOException e) {
            return "its mode cannot be read";
        }
    }
}

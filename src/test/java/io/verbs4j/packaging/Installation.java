package io.verbs4j.packaging;

import io.verbs4j.Rdma;
import io.verbs4j.support.ChildJvm;
import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What a user of the library has: its classes and the dependencies that are not optional. */
final class Installation {
    private Installation() {}

    static Path library() {
        return home(Rdma.class);
    }

    static Path home(Class<?> type) {
        try {
            return Path.of(
                    type.getProtectionDomain().getCodeSource().getLocation().toURI());
        } catch (URISyntaxException e) {
            throw new AssertionError(e);
        }
    }

    /** Returns a class path or module path of the library, its required dependencies and a program. */
    static String pathWith(Path program) {
        Stream<Path> required = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .map(Path::of)
                .filter(entry -> String.valueOf(entry.getFileName()).matches("(jna|jffi)-.*\\.jar"));
        return Stream.concat(Stream.of(library(), program), required)
                .map(Path::toString)
                .collect(Collectors.joining(File.pathSeparator));
    }

    /** Runs a JVM with these arguments and no others. */
    static ChildJvm.Result java(String... arguments) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(arguments));
        command.add(0, Path.of(System.getProperty("java.home"), "bin", "java").toString());
        try (ChildJvm child = new ChildJvm(command, Map.of())) {
            return child.finish();
        }
    }
}

package io.verbs4j.compatible;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.support.ChildJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A tree in which Maven has built the jars: a release, or this checkout. */
record Build(Path root) {
    static final Build CURRENT = new Build(Path.of("").toAbsolutePath());

    static List<Build> releases() {
        return Stream.of(System.getProperty("verbs4j.test.releases").split(":", -1))
                .map(Path::of)
                .map(Build::new)
                .toList();
    }

    static Build lastRelease() {
        return releases().get(releases().size() - 1);
    }

    /** Returns the jar that holds the command line, the library and its dependencies. */
    String jar() {
        return root.resolve("target/verbs4j-cli.jar").toString();
    }

    /** Returns a class path of this build, Netty and the checks' own programs. */
    String classPath() throws IOException {
        try (Stream<Path> jars = Files.list(Path.of("target/test-lib"))) {
            return jars.map(Path::toString)
                    .filter(name -> name.matches(".*/(netty|jspecify)-[^/]*(?<!-tests)\\.jar"))
                    .collect(Collectors.joining(":", jar() + ":target/compatible:", ""));
        }
    }

    List<Path> files(String folder, String ending) throws IOException {
        try (Stream<Path> files = Files.walk(root.resolve(folder))) {
            return files.filter(file -> file.toString().endsWith(ending))
                    .sorted()
                    .toList();
        }
    }

    /** Returns the README and the docs as one text. */
    String docs() throws IOException {
        StringBuilder text = new StringBuilder(Files.readString(root.resolve("README.md")));
        for (Path page : files("docs", ".md")) {
            text.append(Files.readString(page));
        }
        return text.toString();
    }

    /** Starts the command line. The words are separated by spaces. */
    ChildJvm start(String words) throws IOException {
        return java(
                Map.of(),
                Stream.concat(Stream.of("-jar", jar()), Stream.of(words.split(" ", -1)))
                        .toList());
    }

    ChildJvm.Result run(String words) throws IOException, InterruptedException {
        try (ChildJvm child = start(words)) {
            return child.finish();
        }
    }

    static ChildJvm java(Map<String, String> environment, List<String> arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC"));
        command.addAll(arguments);
        return new ChildJvm(command, environment);
    }

    /** Runs a JVM that must succeed, and returns its stdout. */
    static String output(Map<String, String> environment, String... arguments)
            throws IOException, InterruptedException {
        try (ChildJvm child = java(environment, List.of(arguments))) {
            ChildJvm.Result result = child.finish();
            assertThat(result.status()).as("%s", result).isZero();
            return result.out();
        }
    }

    /** Returns the first group of every match. */
    static List<String> find(String regex, String text) {
        return Pattern.compile(regex)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .toList();
    }
}

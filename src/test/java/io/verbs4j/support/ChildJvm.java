package io.verbs4j.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** A main class run in a JVM of its own, on the tests' class path and device, with a deadline. */
public final class ChildJvm implements AutoCloseable {
    /** Long enough for several JVMs in an emulated guest on a busy host. Only a failing test waits this long. */
    private static final Duration DEADLINE = Duration.ofMinutes(5);

    public record Result(int status, String out, String err) {}

    private final Path out = Files.createTempFile("verbs4j-child", ".out");
    private final Path err = Files.createTempFile("verbs4j-child", ".err");
    private final Process process;

    public ChildJvm(List<String> jvmOptions, Map<String, String> environment, Class<?> main, String... arguments)
            throws IOException {
        this(command(jvmOptions, main, arguments), environment);
    }

    /** Starts any command, such as a stock tool, or {@link #command} behind a prefix that drops privileges. */
    public ChildJvm(List<String> command, Map<String, String> environment) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().putAll(environment);
        process =
                builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
    }

    public static List<String> command(List<String> jvmOptions, Class<?> main, String... arguments) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-Dverbs4j.test.device=" + TestDevice.NAME,
                "-Djna.library.path=" + System.getProperty("jna.library.path", ""),
                "-cp",
                System.getProperty("java.class.path")));
        // The guest's archive of loaded classes, and Wine's security providers.
        ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                .filter(option -> option.matches("(-XX:SharedArchiveFile|-Djava.security.properties)=.*"))
                .forEach(command::add);
        command.addAll(jvmOptions);
        command.add(main.getName());
        command.addAll(List.of(arguments));
        return command;
    }

    public static Result run(Class<?> main, String... arguments) throws IOException, InterruptedException {
        return run(List.of(), Map.of(), main, arguments);
    }

    public static Result run(
            List<String> jvmOptions, Map<String, String> environment, Class<?> main, String... arguments)
            throws IOException, InterruptedException {
        try (ChildJvm child = new ChildJvm(jvmOptions, environment, main, arguments)) {
            return child.finish();
        }
    }

    public Process process() {
        return process;
    }

    /** Waits until the child has printed a line that contains the text, on either stream, and returns the line. */
    public String awaitLine(String text) throws IOException, InterruptedException {
        long deadline = System.nanoTime() + DEADLINE.toNanos();
        while (true) {
            boolean alive = process.isAlive();
            String printed = wholeLines(out) + wholeLines(err);
            Optional<String> line =
                    printed.lines().filter(each -> each.contains(text)).findFirst();
            if (line.isPresent()) {
                return line.get();
            }
            assertThat(alive && System.nanoTime() < deadline)
                    .as("no line with \"%s\" in:%n%s", text, printed)
                    .isTrue();
            Thread.sleep(10);
        }
    }

    /** Waits for the child to end, and fails if it hangs. */
    public Result finish() throws IOException, InterruptedException {
        assertThat(process.waitFor(DEADLINE.toSeconds(), TimeUnit.SECONDS))
                .as("the child hangs:%n%s%s", read(out), read(err))
                .isTrue();
        return new Result(process.exitValue(), read(out), read(err));
    }

    private static String wholeLines(Path file) throws IOException {
        String text = read(file);
        return text.substring(0, text.lastIndexOf('\n') + 1);
    }

    private static String read(Path file) throws IOException {
        return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
    }

    @Override
    public void close() throws IOException {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly().onExit().join();
        Files.delete(out);
        Files.delete(err);
    }
}

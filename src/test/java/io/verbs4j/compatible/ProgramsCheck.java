package io.verbs4j.compatible;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** The last release's doc samples and examples still compile, and their old class files run on the new jar. */
final class ProgramsCheck {
    private static final Build OLD = Build.lastRelease();

    /** Compiles against the new jar only to see that it can, and returns the classes as the old jar gave them. */
    private static Path compile(List<Path> sources, Path folder) throws IOException {
        Path classes = folder;
        for (Build build : List.of(Build.CURRENT, OLD)) {
            classes = Files.createTempDirectory(folder, "classes");
            List<String> arguments = new ArrayList<>(
                    List.of("-proc:none", "-encoding", "UTF-8", "-cp", build.classPath(), "-d", classes.toString()));
            sources.forEach(source -> arguments.add(source.toString()));
            assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments.toArray(String[]::new)))
                    .as("javac against %s", build.jar())
                    .isZero();
        }
        return classes;
    }

    private static String runOnNewJar(Path classes, String... mainAndArguments) throws Exception {
        return Build.output(
                Map.of("VERBS4J_DEVICE", "soft0"),
                Stream.concat(Stream.of("-cp", classes + ":" + Build.CURRENT.classPath()), Stream.of(mainAndArguments))
                        .toArray(String[]::new));
    }

    @TestFactory
    Stream<DynamicTest> samples(@TempDir Path folder) throws IOException {
        String docsTest = Files.readString(OLD.root().resolve("src/test/java/io/verbs4j/packaging/DocsTest.java"));
        String frame = Build.find("(?s)FRAME = \"{3}(.*?)\"{3}", docsTest).get(0);
        List<String> samples = Build.find("(?ms)^```java\n(.*?)^```", OLD.docs());
        assertThat(samples).hasSizeGreaterThan(5);
        return samples.stream()
                .map(sample ->
                        DynamicTest.dynamicTest(sample.lines().findFirst().orElseThrow(), () -> {
                            Path own = Files.createTempDirectory(folder, "sample");
                            Path source = Files.writeString(
                                    own.resolve("Hello.java"),
                                    sample.contains("class Hello") ? sample : frame.replace("SAMPLE", sample));
                            runOnNewJar(compile(List.of(source), own), "Hello");
                        }));
    }

    @TestFactory
    Stream<DynamicTest> examples(@TempDir Path folder) throws IOException {
        Path classes = compile(OLD.files("examples/src/main/java", ".java"), folder);
        Map<String, String> outputs = Map.of(
                "PingPong", "reached 1000",
                "Echo", "echoed 42",
                "Leak", "Leak.serve",
                "NettyMessage", "no copy was made",
                "blocks.BlockDemo 2 20", "the server ends with 0 bytes pinned");
        return outputs.keySet().stream()
                .sorted()
                .map(words -> DynamicTest.dynamicTest(
                        words,
                        () -> assertThat(runOnNewJar(classes, ("io.verbs4j.examples." + words).split(" ", -1)))
                                .contains(outputs.get(words))));
    }
}

package io.verbs4j.compatible;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.support.ChildJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** The last release's doc samples and examples still compile, and their old class files run on the new jar. */
final class ProgramsCheck {
    private static final Build OLD = Build.lastRelease();

    /** The type, and perhaps the member, that the JVM could not link. */
    private static final Pattern UNLINKED = Pattern.compile(
            "NoClassDefFoundError: io/verbs4j/(?:\\w+/)*(\\w+)|NoSuchMethodError: '\\S+ io\\.verbs4j\\.(?:\\w+\\.)*(\\w+)\\.(\\w+)\\(");

    /** A fragment that sends leaves the receiving to its peer, and here the queue pair is its own peer. */
    private static final String PEER = """
            for (int unanswered = pair.sends().outstanding(); unanswered > 0; unanswered--) {
                pair.receives().receive(0, domain.allocate(1 << 20, Access.LOCAL_WRITE).buffer());
                pair.receives().submit();
            }
            """;

    /** The same sources, compiled against the old jar and against the new. */
    private record Program(Path oldClasses, Path newClasses) {
        Program(List<Path> sources, Path folder) throws IOException {
            this(compile(OLD, sources, folder), compile(Build.CURRENT, sources, folder));
        }

        /** Runs the old classes on the new jar. Only after a break that the changelog lists may the new ones stand in. */
        String run(String mainAndArguments) throws Exception {
            ChildJvm.Result result = runOnNewJar(oldClasses, mainAndArguments);
            Matcher unlinked = UNLINKED.matcher(result.err());
            if (unlinked.find()
                    && (unlinked.group(1) != null
                            ? ApiCheck.isListed(unlinked.group(1), "")
                            : ApiCheck.isListed(unlinked.group(2), unlinked.group(3)))) {
                result = runOnNewJar(newClasses, mainAndArguments);
            }
            assertThat(result.status()).as("%s", result).isZero();
            return result.out();
        }
    }

    private static Path compile(Build build, List<Path> sources, Path folder) throws IOException {
        Path classes = Files.createTempDirectory(folder, "classes");
        List<String> arguments = new ArrayList<>(
                List.of("-proc:none", "-encoding", "UTF-8", "-cp", build.classPath(), "-d", classes.toString()));
        sources.forEach(source -> arguments.add(source.toString()));
        assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments.toArray(String[]::new)))
                .as("javac against %s", build.jar())
                .isZero();
        return classes;
    }

    private static ChildJvm.Result runOnNewJar(Path classes, String mainAndArguments) throws Exception {
        List<String> arguments = new ArrayList<>(List.of("-cp", classes + ":" + Build.CURRENT.classPath()));
        arguments.addAll(List.of(mainAndArguments.split(" ", -1)));
        try (ChildJvm child = Build.java(Map.of("VERBS4J_DEVICE", "soft0"), arguments)) {
            return child.finish();
        }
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
                                    sample.contains("class Hello") ? sample : frame.replace("SAMPLE", sample + PEER));
                            new Program(List.of(source), own).run("Hello");
                        }));
    }

    @TestFactory
    Stream<DynamicTest> examples(@TempDir Path folder) throws IOException {
        Program examples = new Program(OLD.files("examples/src/main/java", ".java"), folder);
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
                        () -> assertThat(examples.run("io.verbs4j.examples." + words))
                                .contains(outputs.get(words))));
    }
}

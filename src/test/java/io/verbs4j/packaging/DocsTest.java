package io.verbs4j.packaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.testing.LeakCheck;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** Compiles and runs every Java sample of the docs, and follows their links. */
final class DocsTest {
    private static final Pattern SAMPLE = Pattern.compile("^```java\n(.*?)^```", Pattern.DOTALL | Pattern.MULTILINE);
    private static final Pattern LINK = Pattern.compile("]\\(([^)#]*)(?:#([^)]+))?\\)");

    /** What the docs say that a sample which is no whole program starts from. */
    private static final String FRAME = """
            import io.netty.buffer.*; import io.verbs4j.*; import io.verbs4j.model.*; import io.verbs4j.netty.*;
            import io.verbs4j.fabric.*; import io.verbs4j.message.*; import io.verbs4j.testing.*;
            import java.net.*; import java.nio.*; import java.time.*; import java.util.concurrent.*;
            public class Hello {
                public static void main(String[] arguments) throws Exception {
                    try (Device device = Rdma.open("soft0")) {
                        ProtectionDomain domain = device.newProtectionDomain();
                        CompletionQueue completions = device.newCompletionQueue(1024);
                        QueuePair pair = domain.queuePair(completions).build();
                        pair.connect(pair.endpoint());
                        SAMPLE
                    }
                }
            }""";

    private static List<Path> pages() throws IOException {
        try (Stream<Path> docs = Files.list(Path.of("docs"))) {
            return Stream.concat(
                            Stream.of(Path.of("README.md"), Path.of("CONTRIBUTING.md"), Path.of("CHANGELOG.md")), docs)
                    .filter(file -> file.toString().endsWith(".md"))
                    .map(Path::toAbsolutePath)
                    .toList();
        }
    }

    @TestFactory
    List<DynamicTest> everySampleRuns(@TempDir Path folder) throws IOException {
        List<DynamicTest> tests = new ArrayList<>();
        for (Path page : pages()) {
            SAMPLE.matcher(Files.readString(page))
                    .results()
                    .forEach(sample -> tests.add(DynamicTest.dynamicTest(
                            page.getFileName() + " at " + sample.start(),
                            () -> run(sample.group(1), Files.createTempDirectory(folder, "sample")))));
        }
        assertThat(tests).hasSizeGreaterThan(5);
        return tests;
    }

    private static void run(String sample, Path folder) throws Exception {
        assumeTrue(
                !sample.startsWith("// Java 21") || Runtime.version().feature() >= 21,
                "this JVM lacks virtual threads");
        Path source = Files.writeString(
                folder.resolve("Hello.java"),
                sample.contains("class Hello") ? sample : FRAME.replace("SAMPLE", sample));
        assertThat(ToolProvider.getSystemJavaCompiler()
                        .run(
                                null,
                                null,
                                null,
                                "-proc:none",
                                "-cp",
                                System.getProperty("java.class.path"),
                                source.toString()))
                .isZero();
        try (URLClassLoader loader =
                new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
            // The samples leave their regions to the close of the device.
            LeakCheck check = LeakCheck.start().allowCloseByParent();
            try (check) {
                loader.loadClass("Hello").getMethod("main", String[].class).invoke(null, (Object) new String[0]);
            }
        }
    }

    @Test
    void everyLinkLeadsSomewhere() throws IOException {
        for (Path page : pages()) {
            for (var link : LINK.matcher(Files.readString(page)).results().toList()) {
                Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
                assertThat(target).as("a link in %s", page).exists();
                if (link.group(2) != null) {
                    assertThat(Files.readAllLines(target))
                            .as("%s in %s", link.group(), page)
                            .anyMatch(line ->
                                    line.matches("(?i)#+ " + link.group(2).replace("-", "[ -]")));
                }
            }
        }
    }
}

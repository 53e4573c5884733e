package io.verbs4j.windows;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.cli.Main;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.TestDevice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code bin\verbs4j.cmd}, in a copy of the project's folders whose path has a space. */
@Tag("windows")
final class LauncherTest {
    @TempDir
    Path folder;

    private Path script;

    /** The jar only points to the classes under test, so that the test needs no packaging. */
    @BeforeEach
    void install() throws IOException {
        Path root = folder.resolve("my project");
        script = Files.copy(
                Path.of("bin/verbs4j.cmd"),
                Files.createDirectories(root.resolve("bin")).resolve("verbs4j.cmd"));
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes().put(Attributes.Name.MAIN_CLASS, Main.class.getName());
        manifest.getMainAttributes()
                .put(
                        Attributes.Name.CLASS_PATH,
                        Stream.of(System.getProperty("java.class.path").split(";"))
                                .map(entry -> Path.of(entry).toUri().toString())
                                .collect(Collectors.joining(" ")));
        new JarOutputStream(
                        Files.newOutputStream(
                                Files.createDirectories(root.resolve("target")).resolve("verbs4j-cli.jar")),
                        manifest)
                .close();
    }

    private ChildJvm.Result run(String words) throws Exception {
        String options =
                "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djna.library.path=" + System.getProperty("jna.library.path")
                        + " -Djava.security.properties=" + System.getProperty("java.security.properties");
        List<String> command = new ArrayList<>(List.of("cmd", "/c", script.toString()));
        command.addAll(List.of(words.split(" ", -1)));
        try (ChildJvm child =
                new ChildJvm(command, Map.of("JAVA_HOME", System.getProperty("java.home"), "JAVA_OPTS", options))) {
            return child.finish();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "devices, active",
        "doctor, it registers memory",
        "selftest, passed",
        "leak, leak",
        "pingpong -n 50 --warm-up 0.02 --in-process --verify --json, \"verified\":true",
        "bw -n 50 --warm-up 0.02 --in-process --verify --json, \"verified\":true"
    })
    void eachCommandFindsTheDeviceByItself(String words, String expected) throws Exception {
        ChildJvm.Result result = run(words);

        assertThat(result.status()).as("%s", result).isZero();
        assertThat(result.out() + result.err()).containsIgnoringCase(expected).contains(TestDevice.NAME);
    }

    @Test
    void theStatusOfAFailureIsPassedOn() throws Exception {
        assertThat(run("bw --no-such-option").status()).isEqualTo(2);
    }
}

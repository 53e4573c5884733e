package io.verbs4j.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.support.ChildJvm;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs a program as a user would: without Netty, the command line's libraries or the test libraries. */
class InstallationTest {
    private static final String MAIN = SmallProgram.class.getName();

    @TempDir
    Path folder;

    @Test
    void worksSilentlyOnTheClassPathAndLeavesNoFile() throws Exception {
        assertSilentSuccess(run("-Djava.io.tmpdir=" + folder));
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aModuleCompilesAgainstItAndRunsSilently() throws Exception {
        Path descriptor = Files.writeString(folder.resolve("module-info.java"), "module user { requires io.verbs4j; }");
        Path classes = Files.createDirectory(folder.resolve("user"));
        String path = Installation.pathWith(classes);
        String source = "src/test/java/" + MAIN.replace('.', '/') + ".java";
        String[] options = {"-Werror", "-proc:none", "-p", path, "-d", classes.toString(), descriptor.toString(), source
        };
        assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, options))
                .isZero();

        assertSilentSuccess(
                Installation.java("--enable-native-access=com.sun.jna,jffi", "-p", path, "-m", "user/" + MAIN));
    }

    @Test
    void anUnusableTemporaryFolderNamesTheSettingThatFixesIt() throws Exception {
        // Permissions do not stop root, but nobody can write below a file.
        Path unusable = Files.createFile(folder.resolve("file")).resolve("tmp");
        String temporary = "-Djava.io.tmpdir=" + unusable;

        assertThat(run(temporary).out()).startsWith("NO_LIBRARY").contains(unusable.toString(), "-Dverbs4j.tmpdir=");
        assertThat(run(temporary, "-Dverbs4j.tmpdir=" + folder).out().lines()).containsExactly(SmallProgram.SUCCESS);
    }

    @Test
    void theChosenFolderIsCreatedIfItIsMissing() throws Exception {
        Path chosen = folder.resolve("not/yet");
        assertSilentSuccess(run("-Dverbs4j.tmpdir=" + chosen));
        assertThat(chosen).isEmptyDirectory();
    }

    @Test
    void aChosenFolderThatIsUnusableIsNamed() throws Exception {
        Path file = Files.createFile(folder.resolve("file"));
        ChildJvm.Result result = run("-Dverbs4j.tmpdir=" + file);
        assertThat(result.out()).startsWith("NO_LIBRARY").contains(file.toString(), "-Dverbs4j.tmpdir=");
        assertThat(result.err()).isEmpty();
    }

    private static ChildJvm.Result run(String... options) throws Exception {
        String path = Installation.pathWith(Installation.home(SmallProgram.class));
        return Installation.java(
                Stream.concat(Stream.of(options), Stream.of("--enable-native-access=ALL-UNNAMED", "-cp", path, MAIN))
                        .toArray(String[]::new));
    }

    private static void assertSilentSuccess(ChildJvm.Result result) {
        assertThat(result).isEqualTo(new ChildJvm.Result(0, SmallProgram.SUCCESS + System.lineSeparator(), ""));
    }
}

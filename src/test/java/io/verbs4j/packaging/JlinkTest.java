package io.verbs4j.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.support.ChildJvm;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the recipe of docs/packaging.md as it is written there. */
final class JlinkTest {
    @Test
    void theRecipeGivesAnImageThatMovesData(@TempDir Path folder) throws Exception {
        Path lib = Files.createDirectory(folder.resolve("lib"));
        String app = Files.createDirectory(folder.resolve("app")).toString();
        String path = Installation.pathWith(Path.of(app));
        String main = SmallProgram.class.getName();
        Path descriptor = Files.writeString(folder.resolve("module-info.java"), "module app { requires io.verbs4j; }");
        tool(
                "javac",
                "-p",
                path,
                "-d",
                app,
                descriptor.toString(),
                "src/test/java/" + main.replace('.', '/') + ".java");
        for (String entry : path.split(File.pathSeparator, -1)) {
            Path copy = lib.resolve(Path.of(entry).getFileName());
            if (Files.isDirectory(Path.of(entry))) {
                tool("jar", "-c0f", copy + ".jar", "-C", entry, ".");
            } else {
                Files.copy(Path.of(entry), copy);
            }
        }

        String recipe = Files.readString(Path.of("docs/packaging.md")).replaceFirst("(?s).*```sh\n(.*?)```.*", "$1");
        String script =
                "cd \"$0\"\n" + recipe + "image/bin/java --enable-native-access=com.sun.jna,jffi -m app/" + main;
        String tools = Path.of(System.getProperty("java.home"), "bin") + File.pathSeparator + System.getenv("PATH");
        try (ChildJvm shell = new ChildJvm(List.of("sh", "-ec", script, folder.toString()), Map.of("PATH", tools))) {
            ChildJvm.Result result = shell.finish();
            assertThat(result.out().lines()).as("%s", result).last().isEqualTo(SmallProgram.SUCCESS);
        }
    }

    private static void tool(String name, String... arguments) {
        assertThat(ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, arguments))
                .isZero();
    }
}

package io.verbs4j.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.packaging.SmallProgram;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Guest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Temporary folders that take a mount to make. */
@Tag("kernel")
class TemporaryFolderTest {
    @ParameterizedTest
    @ValueSource(strings = {"noexec", "ro"})
    void aRestrictedMountNamesTheSettingThatFixesIt(String restriction, @TempDir Path good) throws Exception {
        Path mount = Files.createDirectory(good.resolve("mount"));
        String temporary = "-Djava.io.tmpdir=" + mount;
        Guest.run("mount", "-t", "tmpfs", "-o", restriction, "tmpfs", mount.toString());
        try {
            assertThat(run(temporary)).startsWith("NO_LIBRARY").contains(mount.toString(), "-Dverbs4j.tmpdir=");
            assertThat(run(temporary, "-Dverbs4j.tmpdir=" + good).lines()).containsExactly(SmallProgram.SUCCESS);
        } finally {
            Guest.run("umount", mount.toString());
        }
    }

    private static String run(String... options) throws Exception {
        return ChildJvm.run(List.of(options), Map.of(), SmallProgram.class).out();
    }
}

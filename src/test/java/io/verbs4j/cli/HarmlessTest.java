package io.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.sun.jna.NativeLibrary;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.testing.SoftwareDevice;
import java.lang.ref.Reference;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** With default options, the command line destroys nothing, exposes nothing, and passes nothing falsely. */
final class HarmlessTest {
    private static final String REPORT = "bw -d soft0 --in-process -n 5 --warm-up 0 --report ";

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"{\"bytes\":8}\n", "<!DOCTYPE html><p>About the element verbs4j-report"})
    void aReportReplacesNoOtherFileEvenThroughALink(String content) throws Exception {
        Path file = Files.writeString(folder.resolve("results"), content);
        for (Path name : List.of(file, Files.createSymbolicLink(folder.resolve("link.html"), file))) {
            ChildJvm.Result result = Cli.run(REPORT + name);
            assertThat(Cli.failure(result, 1)).contains("not a report of verbs4j");
            assertThat(result.out()).isEmpty();
        }
        assertThat(file).hasContent(content);
    }

    @Test
    void aReportDoesNotReplaceALinkThatLeadsNowhere() throws Exception {
        Path link = Files.createSymbolicLink(folder.resolve("link.html"), folder.resolve("unmounted/page.html"));
        Cli.failure(Cli.run(REPORT + link), 1);
        assertThat(link).isSymbolicLink();
    }

    @Test
    void aPrivateReportStaysPrivateWhenItIsReplaced() throws Exception {
        Path page = folder.resolve("page.html");
        assertThat(Cli.run(REPORT + page).status()).isZero();
        Files.setPosixFilePermissions(page, PosixFilePermissions.fromString("rw-------"));
        assertThat(Cli.run(REPORT + page + " --report_gbits -m 1024").status()).isZero();
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(page)))
                .isEqualTo("rw-------");
        assertThat(Files.readString(page))
                .contains("\"mtu\":1024,\"inline\":", "\"moderation\":1,\"warm_up_seconds\":0.0,\"report_gbits\":true");
        assertThat(folder.toFile().list()).containsExactly("page.html");
    }

    @Test
    void aRowHasTheSettingsInEffect() {
        JsonObject row = Cli.rows(
                        Cli.run(Cli.quick("bw --in-process -n 40 -s 64 -t 10 -l 4 -Q 50 -m 512 -I 64 --verify")))
                .get(0);
        assertThat(List.of("mtu", "inline", "moderation", "warm_up_seconds", "verified_bytes"))
                .map(field -> row.get(field).getAsString())
                .containsExactly("512", "64", "8", "0.02", "2560");
        assertThat(row.get("peer")).isEqualTo(row.get("host"));
        assertThat(Instant.parse(row.get("time").getAsString())).isBeforeOrEqualTo(Instant.now());
        assertThat(row.get("version").getAsString()).isNotBlank();
    }

    @ParameterizedTest
    @ValueSource(strings = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"})
    void noPropertyShowsInAPeersArguments(String variable) throws Exception {
        try (ChildJvm parent =
                Cli.start(Map.of(variable, "-Dverbs4j.password=made-up"), Cli.quick("pingpong -a -e -n 3000"))) {
            parent.awaitLine("mean_us");
            long peer = parent.process().children().findFirst().orElseThrow().pid();
            assertThat(Files.readString(Path.of("/proc/" + peer + "/cmdline")))
                    .contains("LocalPeers")
                    .doesNotContain("made-up");
        }
    }

    @Test
    void aChildStillGetsTheProperties() throws Exception {
        ChildJvm.Result result =
                ChildJvm.run(List.of("-Dverbs4j.pinBudget=8K"), Map.of(), Main.class, "leak", "-d", "soft0");
        assertThat(Cli.failure(result, 1)).contains("budget");
    }

    @ParameterizedTest
    @ValueSource(strings = {"selftest", "pingpong", "bw"})
    void theSoftwareDeviceDoesNotStandInForNicsThatAreDown(String command) throws Exception {
        // A copy of the software device, under other names, plays the system's library.
        Path library = folder.resolve("libibverbs.so.1");
        SoftwareDevice.writeLibrary(library);
        String bytes = Files.readString(library, StandardCharsets.ISO_8859_1);
        Files.writeString(library, bytes.replaceAll("soft([01])\0", "nic_$1\0"), StandardCharsets.ISO_8859_1);

        ChildJvm.Result result =
                ChildJvm.run(List.of(), Map.of("VERBS4J_DEVICE", ""), DeadNics.class, folder.toString(), command);
        assertThat(Cli.failure(result, 1)).contains("nic_0 has no active port");
        assertThat(result.out()).isEmpty();
    }

    /** Takes the ports of the library in a folder down, and runs a command. */
    static final class DeadNics {
        public static void main(String[] arguments) {
            System.setProperty("jna.library.path", arguments[0]);
            // RTLD_NOW, and not global.
            NativeLibrary nics = NativeLibrary.getInstance("libibverbs.so.1", Map.of("open-flags", 2));
            for (String name : List.of("nic_0", "nic_1")) {
                nics.getFunction("softverbs_set_port").invokeInt(new Object[] {name, 0});
            }
            Main.main(new String[] {arguments[1]});
            Reference.reachabilityFence(nics);
        }

        private DeadNics() {}
    }
}

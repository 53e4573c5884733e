package io.verbs4j.audited;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.ExitingProgram;
import io.verbs4j.support.Guest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Release at exit, as the device's own audit sees it. {@code -Dverbs4j.test.exits=200} runs that many children. */
final class ExitTest {
    @TempDir
    Path folder;

    private record Ended(ChildJvm.Result result, long objects, long pinned) {}

    private Ended leave(String ending, String signal, String... options) throws Exception {
        String file = Files.createTempFile(folder, "audit", ".json").toString();
        List<String> command = new ArrayList<>(ChildJvm.command(List.of(options), ExitingProgram.class, ending));
        if (signal.equals("INT") && ignoresSigint()) {
            command.addAll(0, List.of("env", "--default-signal=INT"));
        }
        try (ChildJvm child = new ChildJvm(
                command, Map.of("SOFTVERBS_AUDIT", file, "WINVERBS_AUDIT", file, "NETWORKDIRECT_AUDIT", file))) {
            if (!signal.isEmpty()) {
                child.awaitLine(ExitingProgram.READY);
                Guest.run("sh", "-c", "kill -" + signal + " " + child.process().pid());
            }
            ChildJvm.Result result = child.finish();
            assertThat(result.out()).as("%s", result).contains(ExitingProgram.READY);
            JsonObject audit =
                    JsonParser.parseString(Files.readString(Path.of(file))).getAsJsonObject();
            boolean soft = audit.has("objects");
            return new Ended(
                    result,
                    audit.get(soft ? "objects" : "references").getAsLong(),
                    audit.get(soft ? "pinned_bytes" : "locked_pages").getAsLong());
        }
    }

    /** A script's background job does, and so would every JVM that it starts. */
    private static boolean ignoresSigint() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("SigIgn:"))
                .anyMatch(line -> (Character.digit(line.charAt(line.length() - 1), 16) & 2) != 0);
    }

    private static void assertReleased(Ended ended, int status) {
        assertThat(ended)
                .as("%s", ended)
                .matches(it -> it.objects == 0 && it.pinned == 0 && it.result.status() == status);
        assertThat(ended.result.err())
                .contains("left 1 device open", "\"forgotten\"", "ExitingProgram.main", "released");
    }

    @ParameterizedTest
    @CsvSource({"return, 0", "exit, 3", "exception, 1"})
    void anOrderlyExitReleasesEverythingAndWithoutTheHookLeaks(String ending, int status) throws Exception {
        assertReleased(leave(ending, ""), status);

        Ended unhooked = leave(ending, "", "-Dverbs4j.exitHook=false");
        assertThat(unhooked.objects).isPositive();
        assertThat(unhooked.pinned).isPositive();
    }

    @Tag("linux")
    @ParameterizedTest
    @CsvSource({"TERM, 143", "INT, 130"})
    void aSignalReleasesEverythingAndWithoutTheHookLeaks(String signal, int status) throws Exception {
        assertReleased(leave("wait", signal), status);
        assertThat(leave("wait", signal, "-Dverbs4j.exitHook=false").pinned).isPositive();
    }

    @Test
    void anApplicationsOwnHookCanRelease() throws Exception {
        assertReleased(leave("own-hook", "", "-Dverbs4j.exitHook=false"), 0);
    }

    @Test
    void exitsUnderTrafficNeitherCrashNorHang() throws Exception {
        for (int child = 0; child < Integer.getInteger("verbs4j.test.exits", 4); child++) {
            boolean even = child % 2 == 0;
            assertReleased(leave(even ? "return" : "exit", "", "-XX:TieredStopAtLevel=4"), even ? 0 : 3);
        }
    }
}

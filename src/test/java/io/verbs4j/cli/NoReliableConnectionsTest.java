package io.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the commands say of a device that has only datagrams, as Amazon's EFA does. */
final class NoReliableConnectionsTest {
    private static ChildJvm.Result run(String words) throws Exception {
        try (ChildJvm child = Cli.start(Map.of("SOFTVERBS_PROFILE", "efa"), words + " -d soft0")) {
            return child.finish();
        }
    }

    @Test
    void doctorWarnsAndDevicesSaysSo() throws Exception {
        assertThat(Cli.rows(run("doctor --json")))
                .extracting(row ->
                        row.get("check").getAsString() + " " + row.get("status").getAsString())
                .containsExactly("software_device ok", "transport warning");
        assertThat(run("devices").out())
                .contains("no RC queue pairs", "datagrams")
                .doesNotContain("reliable_connections");
    }

    @ParameterizedTest
    @ValueSource(strings = {"selftest", "bw"})
    void aCommandThatNeedsThemFailsAndNamesTheCapability(String command) throws Exception {
        assertThat(Cli.failure(run(command), 1)).contains("soft0 has no RC queue pairs", "RELIABLE_CONNECTIONS");
    }
}

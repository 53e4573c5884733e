package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Device;
import io.verbs4j.model.Capability;
import io.verbs4j.support.Cli;
import io.verbs4j.support.TestDevice;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The commands that move traffic, with both ends in this process. */
final class CommandLineTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "pingpong -n 50",
                "pingpong -n 50 -R",
                "pingpong -n 20 -s 70000 -e",
                "bw -n 40 --op write",
                "bw -n 40 --op write -R",
                "bw -n 40 --op read",
                "bw -n 40 --op read -R",
                "bw -n 40 --op send",
                "bw -n 40 --op send -R",
                "pingpong -n 50 -r 1 -e",
                "bw -n 300 --op send -s 64 -r 4 -e",
                "bw -n 100 --op send -s 64 -r 1 -q 2 -b -l 3 -e",
                "bw -n 20 --op read -s 64 -q 2 -b -e",
                "bw -n 100 -s 50 -q 3 -b -l 4 -e -I 64"
            })
    void everyByteArrives(String words) {
        assertThat(Cli.rows(Cli.run(Cli.quick(words + " --in-process --verify"))))
                .singleElement()
                .satisfies(row -> {
                    assertThat(row.get("verified").getAsBoolean()).isTrue();
                    assertThat(row.get("device").getAsString()).isEqualTo(TestDevice.NAME);
                    assertThat(row.get("iterations").getAsString()).isEqualTo(words.split(" ", -1)[2]);
                });
    }

    @Test
    void aTimedStreamOfSendsStaysWithinItsCredits() {
        assertThat(Cli.rows(Cli.run(Cli.quick("bw --op send -s 64 -r 3 -q 2 -b -e -D 0.1 --in-process"))))
                .singleElement()
                .satisfies(row -> assertThat(row.get("iterations").getAsLong()).isPositive());
    }

    @Test
    void devicesListsTheDevice() {
        assertThat(Cli.rows(Cli.run("devices --json")))
                .filteredOn(row -> row.get("name").getAsString().equals(TestDevice.NAME))
                .singleElement()
                .satisfies(row -> assertThat(row.keySet()).contains("provider", "guid", "ports"));
    }

    @Test
    void theSelfTestPassesTwice() {
        boolean atomics;
        try (Device device = TestDevice.open()) {
            atomics = device.supports(Capability.ATOMICS);
        }
        assertThat(Cli.rows(Cli.run("selftest --json -d " + TestDevice.NAME)))
                .hasSize(12)
                .allMatch(row -> row.get("status")
                        .getAsString()
                        .equals(!atomics && row.get("check").getAsString().equals("atomics") ? "skipped" : "ok"));
    }

    @Test
    void theDoctorFindsTheDeviceHealthy() {
        assertThat(Cli.rows(Cli.run("doctor --json -d " + TestDevice.NAME)))
                .isNotEmpty()
                .noneMatch(row -> row.get("status").getAsString().equals("problem"));
    }
}

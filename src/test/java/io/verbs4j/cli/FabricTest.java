package io.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.support.Cli;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What {@code fabric} refuses before it opens a port. {@code .ci/fabric} runs it on a subnet. */
final class FabricTest {
    @ParameterizedTest
    @CsvSource({
        "--path 0, takes a LID",
        "--path 49152, takes a LID",
        "--path host, not 'host'",
        "--path fe80:::1, takes a LID",
        "--path ::, takes a LID",
        "-d ../x, not a device's name",
        "-d nic0 -i 0, from 1 to 255",
        "-d nic0 --timeout 0, must be positive"
    })
    void badInputIsNamed(String words, String message) {
        assertThat(Cli.failure(Cli.run("fabric " + words), 2)).contains(message);
    }
}

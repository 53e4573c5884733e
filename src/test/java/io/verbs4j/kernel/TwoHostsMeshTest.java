package io.verbs4j.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.cli.Main;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.OtherHost;
import io.verbs4j.support.TestDevice;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A mesh between two kernels. It starts a JVM on each, so {@code .ci/two-hosts} runs it only when it is named. */
@Tag("kernel")
@Tag("two-hosts")
final class TwoHostsMeshTest {
    private static final String HERE = "192.0.2.1";
    private static final String DEVICE = TestDevice.NAME;

    private final int port = 19_499;

    @Test
    void aMeshSpansBothHosts() throws Exception {
        String words = "pingpong --mesh --root " + HERE + " -n 20 -e --verify --warm-up 0.02 --timeout 60 --json -d "
                + DEVICE + " -p " + port;
        String command = ChildJvm.command(List.of(), Main.class, words.split(" ", -1)).stream()
                .map(word -> "'" + word + "'")
                .collect(Collectors.joining(" "));
        OtherHost.Job other = OtherHost.start(OtherHost.Kind.SHELL, "PMI_RANK=1 PMI_SIZE=2 " + command);
        try (ChildJvm root = Cli.start(Map.of("PMI_RANK", "0", "PMI_SIZE", "2"), words)) {
            assertThat(Cli.rows(root.finish()))
                    .singleElement()
                    .matches(row -> row.get("peer_rank").getAsInt() == 1
                            && row.get("verified").getAsBoolean());
        }
        other.output();
    }
}

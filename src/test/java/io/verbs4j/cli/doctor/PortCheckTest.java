package io.verbs4j.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.model.GidEntry;
import io.verbs4j.model.PortInfo;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The states of an InfiniBand port, which no test device has. */
final class PortCheckTest {
    private record Port(
            int number,
            State state,
            LinkLayer linkLayer,
            int mtu,
            int maxMtu,
            long maxMessageSize,
            int lid,
            boolean needsGlobalRoute,
            int partitionKeyCount,
            List<GidEntry> gids)
            implements PortInfo {}

    @ParameterizedTest
    @CsvSource({
        "INITIALIZING, INFINIBAND, waiting for a subnet manager, opensm",
        "ARMED, INFINIBAND, waiting for a subnet manager, opensm",
        "DOWN, INFINIBAND, it is down, cable",
        "INITIALIZING, ETHERNET, it is down, cable"
    })
    void anInactivePortGetsItsCauseAndItsFix(PortInfo.State state, PortInfo.LinkLayer link, String cause, String fix) {
        Port port = new Port(1, state, link, 4096, 4096, 1 << 30, 0, false, 1, List.of());
        assertThat(new PortCheck("nic0", port, Optional.empty()).findings())
                .singleElement()
                .satisfies(finding -> {
                    assertThat(finding.status()).isEqualTo(Finding.Status.PROBLEM);
                    assertThat(finding.message()).contains(cause);
                    assertThat(finding.fix()).anyMatch(line -> line.contains(fix));
                });
    }
}

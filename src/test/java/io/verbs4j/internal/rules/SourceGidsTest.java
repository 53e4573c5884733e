package io.verbs4j.internal.rules;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.internal.spi.GidDescription;
import io.verbs4j.internal.spi.PortDescription;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.PortInfo;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** GID tables that only a real host would have. The addresses are never used. */
final class SourceGidsTest {
    private static final String HOSTS_OWN = "192.0.2.1";

    private static Gid gid(String literal) {
        try {
            return Gid.of(InetAddress.getAllByName(literal)[0]);
        } catch (UnknownHostException e) {
            throw new AssertionError(e);
        }
    }

    /** A port as a container sees it. */
    private static PortInfo port(List<String> addresses) {
        List<GidEntry> table = IntStream.range(0, addresses.size())
                .<GidEntry>mapToObj(index -> new GidDescription(
                        index,
                        gid(addresses.get(index)),
                        GidEntry.Type.ROCE_V2,
                        !addresses.get(index).equals(HOSTS_OWN)))
                .toList();
        return new PortDescription(
                1,
                PortInfo.State.ACTIVE,
                PortInfo.LinkLayer.ETHERNET,
                1024,
                4096,
                1 << 30,
                0,
                true,
                1,
                table,
                List.of());
    }

    @Test
    void theChoicesDependOnTheAddressesAndNeverOnTheirOrder() {
        List<String> addresses = new ArrayList<>(List.of(HOSTS_OWN, "fe80::1", "192.0.2.50", "fd00:2::1", "fd00:3::1"));
        GidEntry built = port(addresses).preferredGid().orElseThrow();
        for (int seed = 0; seed < 50; seed++) {
            Collections.shuffle(addresses, new Random(seed));
            PortInfo port = port(addresses);
            GidEntry own = SourceGids.keepOrPrefer(port, built);

            assertThat(own.index()).isEqualTo(addresses.indexOf("192.0.2.50"));
            assertThat(SourceGids.findChosen(port, built)).isEqualTo(own);
            assertThat(port.address().map(InetAddress::getHostAddress)).contains("192.0.2.50");
            assertThat(SourceGids.towards(gid("192.0.2.7"), port, own, false)).isEqualTo(own);
            assertThat(SourceGids.towards(gid("fd00:3::7"), port, own, false).gid())
                    .isEqualTo(gid("fd00:3::1"));
            assertThat(SourceGids.towards(gid("fe80::7"), port, own, false).gid())
                    .isEqualTo(gid("fe80::1"));
        }
    }

    @Test
    void anAddressThatHasGoneIsReplacedUnlessItWasChosen() {
        GidEntry old = port(List.of("192.0.2.50")).gids().get(0);
        PortInfo now = port(List.of("192.0.2.51"));

        assertThat(SourceGids.keepOrPrefer(now, old).gid()).isEqualTo(gid("192.0.2.51"));
        assertThatThrownBy(() -> SourceGids.findChosen(now, old)).hasMessageContainingAll("192.0.2.50", "gidIndex");
        assertThatThrownBy(() ->
                        SourceGids.towards(gid("fd00:2::7"), now, now.gids().get(0), false))
                .hasMessageContaining("no address of that IP version");
        assertThat(port(List.of(HOSTS_OWN)).address()).isEmpty();
    }
}

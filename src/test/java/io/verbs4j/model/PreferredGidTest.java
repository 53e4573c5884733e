package io.verbs4j.model;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.internal.spi.GidDescription;
import io.verbs4j.internal.spi.PortDescription;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

final class PreferredGidTest {
    private static GidEntry entry(int index, String hex, GidEntry.Type type) {
        return new GidDescription(index, Gid.of(HexFormat.of().parseHex(hex)), type);
    }

    @Test
    void inATableWithHolesTheRoutableIpv4RoceV2EntryWinsInAnyOrder() {
        List<GidEntry> table = new ArrayList<>(List.of(
                entry(0, "fe800000000000000000000000000001", GidEntry.Type.ROCE_V1),
                entry(1, "fe800000000000000000000000000001", GidEntry.Type.ROCE_V2),
                entry(3, "20010db8000000000000000000000001", GidEntry.Type.ROCE_V2),
                entry(6, "00000000000000000000ffffc0000201", GidEntry.Type.ROCE_V1),
                entry(7, "00000000000000000000ffffc0000201", GidEntry.Type.ROCE_V2)));
        for (int seed = 0; seed < 20; seed++) {
            Collections.shuffle(table, new Random(seed));
            PortInfo port = new PortDescription(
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
            assertThat(port.preferredGid().orElseThrow().index()).isEqualTo(7);
        }
    }
}

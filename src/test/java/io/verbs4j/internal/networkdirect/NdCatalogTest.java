package io.verbs4j.internal.networkdirect;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Wine's catalog has no NetworkDirect provider, so the choice of entries is tested on made-up ones. */
final class NdCatalogTest {
    private static ByteBuffer provider(int id) {
        return ByteBuffer.allocate(628)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(0, 0x2008E)
                .putInt(16, 0x1C)
                .putInt(20, id)
                .putInt(72, 0x20000)
                .putInt(76, 2)
                .putInt(88, -1);
    }

    @Test
    void onlyVersionTwoProvidersForIpAreTakenAndEachOnce() {
        ByteArrayOutputStream catalog = new ByteArrayOutputStream();
        Stream.of(
                        provider(1),
                        provider(1).putInt(76, 23), // its IPv6 entry
                        provider(2).putInt(72, 1), // version 1
                        provider(3).putInt(16, 0x08), // not NetworkDirect
                        provider(4).putInt(0, 0x66), // a stream
                        provider(5).putInt(76, 32), // Bluetooth
                        provider(6).putInt(88, 1),
                        provider(7).putInt(92, 6),
                        provider(8).putInt(96, 1),
                        provider(9).putInt(76, 23))
                .forEach(entry -> catalog.writeBytes(entry.array()));

        assertThat(NdCatalog.providerIds(catalog.toByteArray()))
                .map(id -> (int) id[0])
                .containsExactly(1, 9);
    }
}

package io.verbs4j.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.verbs4j.support.Damage;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Random;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** The encodings are stored data: the bytes here must open in every release. */
final class EncodingTest {
    private static final HexFormat HEX = HexFormat.of();
    private static final String ENDPOINT = "56450102" + "00abcdef" + "00123456" + "80000001" + "0102" + "0800"
            + "10000000" + "00000000000000000000ffffc0000201";
    private static final String REMOTE_BUFFER = "56520103" + "80000001" + "00007f0000001000" + "0000000100000000";

    @Test
    void version1HasTheseBytes() {
        Endpoint endpoint = Endpoint.builder(0xabcdef)
                .type(QueuePairType.UD)
                .sequenceNumber(0x123456)
                .queueKey(0x80000001)
                .lid(0x102)
                .mtu(2048)
                .responderDepth(16)
                .gid(Gid.of(HEX.parseHex("00000000000000000000ffffc0000201")))
                .build();
        RemoteBuffer buffer =
                RemoteBuffer.of(0x7f0000001000L, 1L << 32, 0x80000001, Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE));

        assertThat(HEX.formatHex(endpoint.toBytes())).isEqualTo(ENDPOINT);
        assertThat(HEX.formatHex(buffer.toBytes())).isEqualTo(REMOTE_BUFFER);
        assertThat(Endpoint.fromBytes(HEX.parseHex(ENDPOINT)))
                .isEqualTo(endpoint)
                .hasToString("UD endpoint 0xabcdef at GID ::ffff:192.0.2.1, LID 258, MTU 2048");
        assertThat(RemoteBuffer.fromBytes(HEX.parseHex(REMOTE_BUFFER))).isEqualTo(buffer);
    }

    @Test
    void damagedBytesAreRefusedOrMeanExactlyThemselves() {
        damage(ENDPOINT, bytes -> Endpoint.fromBytes(bytes).toBytes());
        damage(REMOTE_BUFFER, bytes -> RemoteBuffer.fromBytes(bytes).toBytes());
    }

    private static void damage(String good, UnaryOperator<byte[]> thereAndBack) {
        Random random = new Random(1);
        int refused = 0;
        for (int draw = 0; draw < 5000; draw++) {
            byte[] bytes = Damage.of(HEX.parseHex(good), random);
            try {
                assertThat(Arrays.copyOf(thereAndBack.apply(bytes), bytes.length))
                        .isEqualTo(bytes);
            } catch (IllegalArgumentException e) {
                refused++;
            }
        }
        assertThat(refused).isBetween(1000, 4900);
    }

    @Test
    void zerosMayFollowButNothingElse() {
        assertThat(Endpoint.fromBytes(HEX.parseHex(ENDPOINT + "0000")).toBytes())
                .isEqualTo(HEX.parseHex(ENDPOINT));
        assertThat(RemoteBuffer.fromBytes(HEX.parseHex(REMOTE_BUFFER + "00")).toBytes())
                .isEqualTo(HEX.parseHex(REMOTE_BUFFER));
        assertThatIllegalArgumentException().isThrownBy(() -> Endpoint.fromBytes(HEX.parseHex(ENDPOINT + "0001")));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RemoteBuffer.fromBytes(HEX.parseHex(REMOTE_BUFFER + "01")));
    }

    @Test
    void aLaterVersionIsRefusedByNumber() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Endpoint.fromBytes(HEX.parseHex("564502")))
                .withMessageContaining("version 2");
    }
}

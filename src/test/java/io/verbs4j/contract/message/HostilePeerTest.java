package io.verbs4j.contract.message;

import static io.verbs4j.support.MessageRig.next;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Connection;
import io.verbs4j.message.Message;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.model.ConnectionRejectedException;
import io.verbs4j.model.RdmaException;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.MessageRig;
import io.verbs4j.support.MessageRig.Ends;
import io.verbs4j.support.TestDevice;
import java.net.ConnectException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(300)
final class HostilePeerTest {
    private static final String GREETING = "0000000000000000";

    @Test
    void version1HasTheseBytes() throws Exception {
        try (MessageRig rig = new MessageRig();
                RawPeer peer = new RawPeer(rig)) {
            Connection connection = peer.connect(RawPeer.HELLO);
            assertThat(HexFormat.of().formatHex(connection.privateData())).startsWith(RawPeer.HELLO);
            peer.send("0100000000000000" + "02000000" + "6869" + "03000000" + "61");
            peer.send("0100000000000000" + "6263");
            try (MessageChannel served = rig.server.accept(PATIENCE)) {
                assertThat(next(served)).asString().isEqualTo("hi");
                assertThat(next(served)).asString().isEqualTo("abc");
                served.send(new byte[] {7});
                assertThat(peer.receive()).isEqualTo("0100000000000000" + "01000000" + "07");
                served.shutdownOutput();
                assertThat(peer.receive()).as("the end, with two credits").isEqualTo("0202000000000000");
                peer.send("0600000000000000");
                assertThat(served.receive(PATIENCE)).isNull();
                assertThat(peer.receive()).as("the answer to the close").isEqualTo("0400010000000000");
                connection.disconnect();
            }
        }
    }

    @Test
    void aLiarLosesItsOwnConnectionAndTheMessageSaysWhy() throws Exception {
        Map<String, String> lies = Map.of(
                "0100000000000000" + "01000004",
                "67108865 bytes, and the limit is 67108864",
                "0001000000000000",
                "more credits than its window",
                "0000000008000000",
                "above the size limit",
                "0000000000000000" + "00",
                "a control frame with a payload",
                "0300000000000000" + "05000000" + "00",
                "in the middle of a message",
                "0100",
                "shorter than a header");
        try (MessageRig rig = new MessageRig();
                Ends honest = rig.connect()) {
            for (Map.Entry<String, String> lie : lies.entrySet()) {
                try (RawPeer peer = new RawPeer(rig)) {
                    Connection connection = peer.connect(RawPeer.HELLO);
                    try (MessageChannel served = rig.server.accept(PATIENCE)) {
                        peer.send(lie.getKey());
                        assertThatThrownBy(() -> served.receive(PATIENCE))
                                .isInstanceOf(ProtocolException.class)
                                .hasMessageContaining(lie.getValue());
                        assertThat(connection.awaitDisconnect(PATIENCE)).isTrue();
                    }
                }
            }
            honest.client().send(new byte[3]);
            assertThat(next(honest.server())).hasSize(3);
        }
    }

    @Test
    void randomStreamsEndInAMessageOrAProtocolError() throws Exception {
        SplittableRandom random = new SplittableRandom(17);
        try (MessageRig rig = new MessageRig(options -> options.withMaxMessage(40))) {
            for (int round = 0; round < 2 + TestDevice.repeats(40); round++) {
                StringBuilder payload = new StringBuilder();
                for (int length = 1 + random.nextInt(60); length > 0; length--) {
                    payload.append(
                            random.nextInt(8) > 0 ? "00" : HexFormat.of().toHexDigits((byte) random.nextInt(50)));
                }
                try (RawPeer peer = new RawPeer(rig)) {
                    Connection connection = peer.connect(RawPeer.HELLO);
                    try (MessageChannel served = rig.server.accept(PATIENCE)) {
                        peer.send("0700000000000000" + payload);
                        int used = 0;
                        try {
                            for (Message message; (message = served.receive(PATIENCE)) != null; ) {
                                assertThat(message.length()).isLessThanOrEqualTo(40);
                                used += 4 + message.length();
                            }
                            assertThat(2 * used).as("%s", payload).isEqualTo(payload.length());
                        } catch (ProtocolException e) {
                            assertThat(2 * used).as("%s", payload).isLessThan(payload.length());
                        }
                        connection.disconnect();
                    }
                }
            }
        }
    }

    @Test
    void anotherProtocolAndOneClientTooManyAreToldWhy() throws Exception {
        try (MessageRig rig =
                new MessageRig(options -> options.withMaxConnections(1).withMaxMessage(10))) {
            try (RawPeer peer = new RawPeer(rig)) {
                assertThatThrownBy(() -> peer.connect("474554202f"))
                        .isInstanceOfSatisfying(
                                ConnectionRejectedException.class,
                                e -> assertThat(e.privateData())
                                        .asString()
                                        .contains("not the verbs4j message protocol"));
            }
            try (Ends only = rig.connect()) {
                assertThatThrownBy(rig::connect)
                        .isInstanceOf(ConnectException.class)
                        .hasMessageContaining("limit of 1 connections");
                assertThatThrownBy(() -> only.client().send(new byte[11])).hasMessageContaining("up to 10 bytes");
            }
            Eventually.holds("the place to be free", () -> rig.server.connections() == 0);
            rig.connect().close();
        }
    }

    @Test
    void aClientThatStopsInTheHandshakeIsDropped() throws Exception {
        try (MessageRig rig = new MessageRig(options -> options.withHandshakeTimeout(Duration.ofSeconds(2)));
                RawPeer peer = new RawPeer(rig)) {
            try {
                assertThat(peer.connect(RawPeer.HELLO).awaitDisconnect(PATIENCE))
                        .isTrue();
            } catch (RdmaException droppedEvenEarlier) {
                assertThat(droppedEvenEarlier.reason()).isNotEqualTo(RdmaException.Reason.TIMED_OUT);
            }
            Eventually.holds("its place to be free", () -> rig.server.connections() == 0);
        }
    }

    @Test
    void aSilentPeerTimesOutAndAnIdleOneDoesNot() throws Exception {
        Duration timeout = Duration.ofSeconds(TestDevice.repeats(50) > 1 ? 2 : 6);
        try (MessageRig rig = new MessageRig(options -> options.withPeerTimeout(timeout));
                Ends idle = rig.connect();
                RawPeer peer = new RawPeer(rig)) {
            Thread.sleep(300);
            peer.connect(RawPeer.HELLO);
            try (MessageChannel served = rig.server.accept(PATIENCE)) {
                peer.send(GREETING);
                assertThatThrownBy(() -> served.receive(PATIENCE))
                        .isInstanceOf(SocketException.class)
                        .hasMessageContaining("silent for " + timeout.toMillis() + " ms");
            }
            idle.client().send(new byte[1]);
            assertThat(next(idle.server())).hasSize(1);
        }
    }
}

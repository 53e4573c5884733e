package io.verbs4j.soft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.verbs4j.BufferPool;
import io.verbs4j.Connection;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Gid;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.Status;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.Rig;
import io.verbs4j.testing.SoftwareDevice;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Faults that only the software device can be given. */
final class InjectedFaultTest {
    @AfterEach
    void reset() {
        SoftwareDevice.reset();
    }

    @Test
    void whenAChainFailsPartWayTheEarlierRequestsCompleteAndTheRestAreReported() throws Exception {
        try (Rig rig = new Rig()) {
            RegisteredBuffer source = rig.random(5);
            RegisteredBuffer target = rig.buffer(5, Access.REMOTE_WRITE);
            for (int token = 0; token < 5; token++) {
                rig.near.sends().write(token, source, token, 1, target.remote(), token);
            }
            SoftwareDevice.failPost(3);
            rig.near.sends().submit();

            List<Outcome> outcomes = Outcomes.await(rig.nearCompletions, 5);
            assertThat(outcomes).map(Outcome::succeeded).containsExactly(true, true, false, false, false);
            assertThat(outcomes.get(4).failure().status()).isEqualTo(Status.NOT_POSTED);
            assertThat(outcomes.get(4).failure().message()).contains("ibv_post_send", "ENOMEM");
            assertThat(target.getBytes(0, 5)).isEqualTo(Arrays.copyOf(source.getBytes(0, 2), 5));
            rig.run(new SendRequest().write(target.remote(), 0).add(source, 0, 5));
        }
    }

    @Test
    void receivesThatTheDeviceRefusesAreReported() throws Exception {
        try (Rig rig = new Rig()) {
            RegisteredBuffer buffer = rig.buffer(8, Access.LOCAL_WRITE);
            rig.far.receives().receive(1, buffer);
            SoftwareDevice.failPost(2);
            rig.receive(2, buffer, 0, 8);
            rig.run(new SendRequest().send());

            assertThat(Outcomes.await(rig.farCompletions, 2))
                    .map(outcome -> outcome.token() + " " + outcome.succeeded())
                    .containsExactlyInAnyOrder("1 true", "2 false");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPortThatGoesDownOrACloseDuringResolutionEndsTheConnect(boolean portDown) throws Exception {
        try (ConnectionRig rig = new ConnectionRig()) {
            long objects = SoftwareDevice.objects();
            SoftwareDevice.holdHandshakes(true);
            QueuePair client = rig.newClient();
            CompletableFuture<Connection> attempt = rig.startConnect(client);
            if (portDown) {
                SoftwareDevice.setPortUp("soft0", false);
            } else {
                client.close();
            }

            assertThat(ConnectionRig.failureOf(attempt).reason())
                    .isEqualTo(portDown ? Reason.PORT_DOWN : Reason.CLOSED);
            SoftwareDevice.holdHandshakes(false);
            client.close();
            assertThat(SoftwareDevice.objects()).isEqualTo(objects);
        }
    }

    @Test
    void anAddressOfNoDeviceIsUnreachableAndNamed() {
        try (ConnectionRig rig = new ConnectionRig()) {
            // The software device sends no packets; it looks the address up among this host's own.
            InetSocketAddress elsewhere = new InetSocketAddress(
                    Gid.of(HexFormat.of().parseHex("00000000000000000000ffffcb007107"))
                            .toInetAddress(),
                    7);

            RdmaException failure =
                    ConnectionRig.failureOf(rig.newClient().connectAsync(elsewhere, ConnectionRig.PATIENT));
            assertThat(failure.reason()).isEqualTo(Reason.UNREACHABLE);
            assertThat(failure).hasMessageContaining("203.0.113.7:7");
        }
    }

    @Test
    void aPoolWhoseGrowthFailsStaysUsable() {
        try (Rig rig = new Rig()) {
            BufferPool pool = rig.domain.bufferPool(16 << 20).build();
            RegisteredBuffer small = pool.allocate(100);
            SoftwareDevice.limitPinnedBytes(SoftwareDevice.pinnedBytes());

            RdmaException refusal = catchThrowableOfType(RdmaException.class, () -> pool.allocate(1 << 20));
            assertThat(refusal.reason()).isEqualTo(Reason.PIN_LIMIT);
            assertThat(refusal).hasMessageContainingAll("1048576", "ulimit -l", "InjectedFaultTest");
            assertThat(pool.allocate(100).address()).isNotEqualTo(small.address());
            SoftwareDevice.reset();
            assertThat(pool.allocate(1 << 20).length()).isEqualTo(1 << 20);
        }
    }
}

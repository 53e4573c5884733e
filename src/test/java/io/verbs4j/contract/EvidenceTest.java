package io.verbs4j.contract;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.BufferPool;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.Connection;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Limit;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.Rig;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A request is reported only on evidence that covers it, and one that is accepted is always reported. */
final class EvidenceTest {
    private final Rig rig = new Rig(builder -> builder.sendDepth(8).sendSegments(2));
    private final SendQueue sends = rig.near.sends();
    private final RegisteredBuffer buffer = rig.buffer(64, Access.REMOTE_READ, Access.REMOTE_WRITE);
    private final RemoteBuffer remote = buffer.remote();

    @AfterEach
    void close() {
        rig.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aReadIsReportedOnlyWhenItsLastByteIsThere(boolean signalTheWrite) throws Exception {
        int size = 2 << 20;
        RegisteredBuffer source = rig.buffer(size, Access.REMOTE_READ);
        RegisteredBuffer target = rig.buffer(size, Access.REMOTE_WRITE);
        source.putLong(size - 8, 42);
        sends.read(1, target, 0, size, source.remote(), 0);
        if (signalTheWrite) {
            sends.submitUnsignaled();
        }
        sends.write(2, buffer, 0, 8, remote, 8);
        sends.submit();

        List<Long> seen = new ArrayList<>();
        rig.nearCompletions.poll(
                CompletionHandler.throwing(done -> seen.addAll(List.of(done.token(), target.getLongAcquire(size - 8)))),
                1,
                PATIENCE);
        assertThat(seen).containsExactly(1L, 42L);
        Outcomes.awaitSuccess(rig.nearCompletions, 1);
    }

    @Test
    void aLaterWriteDoesNotProveAReadWithABadKey() throws Exception {
        sends.read(1, buffer, 0, 8, RemoteBuffer.of(remote.address(), 64, remote.key() ^ 0x5500), 8);
        sends.write(2, buffer, 16, 8, remote, 24);
        sends.submit();
        Outcome read = Outcomes.await(rig.nearCompletions, 2).get(0);
        assertThat(read.token()).isOne();
        assertThat(read.succeeded()).isFalse();
    }

    @Test
    void anEmptyReadChangesNoByte() throws Exception {
        RegisteredBuffer unrelated = rig.buffer(64, Access.REMOTE_WRITE);
        RegisteredBuffer source = rig.buffer(64, Access.REMOTE_READ);
        source.putLong(0, -1);
        for (int slot = 0; slot < 2 * sends.depth(); slot++) {
            rig.run(new SendRequest().write(remote, 0).add(unrelated, 0, 64));
        }
        sends.read(1, buffer, 0, 0, source.remote(), 0);
        sends.submit();
        Outcomes.awaitSuccess(rig.nearCompletions, 1);
        rig.run(new SendRequest().read(source.remote(), 0));
        assertThat(unrelated.getBytes(0, 64)).containsOnly(0);
        assertThat(buffer.getBytes(0, 64)).containsOnly(0);
    }

    @Test
    void aReadTakesAsManySegmentsAsTheDeviceStates() throws Exception {
        buffer.putLong(0, 1);
        buffer.putLong(8, 2);
        SendRequest read = new SendRequest().read(remote, 0).add(buffer, 32, 8).add(buffer, 48, 8);
        if (rig.device.info().limit(Limit.READ_SEGMENTS) < 2) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> sends.stage(1, read))
                    .withMessageContaining("takes 1");
            assertThat(sends.outstanding()).isZero();
        } else {
            rig.run(read);
            assertThat(List.of(buffer.getLong(32), buffer.getLong(48))).containsExactly(1L, 2L);
        }
    }

    @Test
    void aReadsTargetNeedsRemoteWriteOnlyWhereTheDeviceSaysSo() throws Exception {
        RegisteredBuffer target = rig.buffer(8, Access.LOCAL_WRITE);
        buffer.putLong(0, 7);
        SendRequest read = new SendRequest().read(remote, 0).add(target, 0, 8);
        if (rig.device.supports(Capability.LOCAL_READ_TARGETS)) {
            rig.run(read);
            assertThat(target.getLong(0)).isEqualTo(7);
        } else {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> sends.stage(1, read))
                    .withMessageContaining("REMOTE_WRITE");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> sends.read(1, target, 0, 8, remote, 0))
                    .withMessageContaining("REMOTE_WRITE");
        }
    }

    @Test
    void requestsPostedAfterADisconnectFail() throws Exception {
        try (ConnectionRig connections = new ConnectionRig()) {
            ConnectionRig.Ends ends = connections.connect();
            RegisteredBuffer bytes = connections.buffer(16, Access.LOCAL_WRITE);
            QueuePair client = ends.client().queuePair();
            ends.server().disconnect();
            for (int turn = 0; turn < 2; turn++) {
                // The first turn races the disconnect, and the second comes after it.
                assertThat(client.receives().receive(1, bytes, 8, 8)).isTrue();
                client.receives().submit();
                assertThat(ends.client().awaitDisconnect(PATIENCE)).isTrue();
                assertThat(client.sends().send(2, bytes, 0, 8)).isTrue();
                client.sends().submitUnsignaled();
                assertThat(Outcomes.await(connections.clientCompletions, 2)).noneMatch(Outcome::succeeded);
            }
        }
    }

    @Test
    void aMessageThatArrivedComesBeforeAReceiveThatWasPostedTooLate() throws Exception {
        rig.receive(1, buffer, 0, 8);
        rig.run(new SendRequest().send());
        rig.run(new SendRequest().read(remote, 0).add(buffer, 8, 8));
        rig.far.modify(QueuePairAttributes.of(QueuePairState.ERROR));
        rig.receive(2, buffer, 0, 8);
        assertThat(Outcomes.await(rig.farCompletions, 2))
                .map(Outcome::succeeded)
                .containsExactly(true, false);
    }

    @Test
    void unsignaledRequestsGetTheirCallbacksWhenTheQueuePairFails() throws Exception {
        try (ConnectionRig connections = new ConnectionRig()) {
            Connection client = connections.connect().client();
            RegisteredBuffer target = connections.buffer(8, Access.REMOTE_WRITE);
            BufferPool pool = connections.domain.bufferPool(1 << 20).build();
            for (int token = 1; token <= 3; token++) {
                try (RegisteredBuffer message = pool.allocate(8)) {
                    message.putLong(0, token);
                    client.queuePair().sends().write(token, message, 0, 8, target.remote(), 0);
                }
                client.queuePair().sends().submitUnsignaled();
            }
            Eventually.holds("the last write", () -> target.getLongAcquire(0) == 3);
            client.disconnect();
            assertThat(Outcomes.await(connections.clientCompletions, 3))
                    .map(Outcome::token)
                    .containsExactly(1L, 2L, 3L);
            assertThat(pool.lentBuffers()).isZero();
        }
    }

    @Test
    void aReadThatThePeerWouldNeverServeIsRefused() throws Exception {
        try (ConnectionRig connections = new ConnectionRig()) {
            QueuePair client = connections
                    .domain
                    .queuePair(connections.clientCompletions)
                    .responderDepth(0)
                    .build();
            ConnectionRig.Ends ends = connections.connect(client, connections.newServer());
            RegisteredBuffer bytes = connections.buffer(16, Access.REMOTE_READ, Access.REMOTE_WRITE);
            SendQueue server = ends.server().queuePair().sends();
            assertThatIllegalStateException()
                    .isThrownBy(() -> server.read(1, bytes, 0, 8, bytes.remote(), 8))
                    .withMessageContaining("responderDepth");
            assertThatIllegalStateException()
                    .isThrownBy(() -> server.stage(
                            1, new SendRequest().read(bytes.remote(), 8).add(bytes, 0, 8)));
            connections.exchange(ends);
        }
    }

    @Test
    void aCompletionThrowsAfterItsCallbackAndOnAnotherThread() throws Exception {
        List<Completion> kept = new ArrayList<>();
        for (int token = 0; token < 3; token++) {
            sends.write(token, buffer, 0, 8, remote, 8);
        }
        sends.submit();
        CompletionHandler keeper = CompletionHandler.throwing(done -> {
            kept.forEach(old -> assertThatIllegalStateException().isThrownBy(old::token));
            assertThat(CompletableFuture.supplyAsync(done::token, task -> new Thread(task).start()))
                    .failsWithin(PATIENCE)
                    .withThrowableThat()
                    .withCauseInstanceOf(IllegalStateException.class);
            assertThat(done.token()).isEqualTo(kept.size());
            kept.add(done);
        });
        while (kept.size() < 3) {
            assertThat(rig.nearCompletions.poll(keeper, 3, PATIENCE)).isPositive();
        }
        Completion last = kept.get(2);
        List.<Runnable>of(last::token, last::length, last::buffer, last::operation, last::queuePair, last::immediate)
                .forEach(call -> assertThatIllegalStateException().isThrownBy(call::run));
    }
}

package io.verbs4j.contract;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.verbs4j.BufferPool;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.RdmaException;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a close does with traffic that is under way. */
final class CloseTest {
    /** Long enough that a close which waits for a healthy peer never runs out of time. */
    @BeforeEach
    void lingerPatiently() {
        System.setProperty("verbs4j.linger", Long.toString(PATIENCE.toMillis()));
    }

    @AfterEach
    void restore() {
        System.clearProperty("verbs4j.linger");
    }

    private static void sendWithoutReceive(Rig rig, RegisteredBuffer message) {
        TestDevice.assumeCapability(rig.device, Capability.RNR_RETRY);
        message.putLong(0, 42);
        rig.near.sends().send(1, message);
    }

    @ParameterizedTest
    @ValueSource(strings = {"queue pair", "completion queue", "region", "asynchronously"})
    void aCloseWaitsForASendThatWasSubmitted(String what) throws Exception {
        try (Rig rig = new Rig()) {
            RegisteredBuffer message = rig.buffer(8);
            RegisteredBuffer inbox = rig.buffer(8, Access.LOCAL_WRITE);
            sendWithoutReceive(rig, message);
            rig.near.sends().submit();
            CompletableFuture<Void> closed =
                    switch (what) {
                        case "queue pair" -> CompletableFuture.runAsync(rig.near::close);
                        case "completion queue" -> CompletableFuture.runAsync(rig.nearCompletions::close);
                        case "region" -> CompletableFuture.runAsync(message::close);
                        default -> rig.near.closeAsync();
                    };
            assertThatThrownBy(() -> closed.get(100, TimeUnit.MILLISECONDS)).isInstanceOf(TimeoutException.class);
            rig.receive(2, inbox, 0, 8);
            ConnectionRig.await(closed);
            Outcomes.awaitSuccess(rig.farCompletions, 1);
            assertThat(inbox.getLong(0)).isEqualTo(42);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCloseThatDropsTheCallbackOfALostSendSaysSoAndStillClosesAll(boolean signaled) throws Exception {
        System.setProperty("verbs4j.linger", "50");
        long objects = TestBackEnd.CURRENT.objects();
        try (Rig rig = new Rig()) {
            sendWithoutReceive(rig, rig.buffer(8));
            int submitted =
                    signaled ? rig.near.sends().submit() : rig.near.sends().submitUnsignaled();
            RdmaException loss = catchThrowableOfType(RdmaException.class, rig.device::close);
            assertThat(loss).hasMessageContainingAll(submitted + " send or write", "may be lost");
            assertThat(loss.reason()).isEqualTo(RdmaException.Reason.REQUEST_FAILED);
            assertThat(TestBackEnd.CURRENT.objects()).isEqualTo(objects);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCloseSaysNothingOfWritesThatArrived(boolean signaled) throws Exception {
        try (Rig rig = new Rig()) {
            RegisteredBuffer buffer = rig.buffer(16, Access.REMOTE_WRITE);
            buffer.putLong(0, 42);
            rig.near.sends().write(1, buffer, 0, 8, buffer.remote(), 8);
            if (signaled) {
                rig.near.sends().submit();
            } else {
                rig.near.sends().submitUnsignaled();
            }
            assertThatCode(rig.nearCompletions::close).doesNotThrowAnyException();
            Eventually.holds("the write", () -> buffer.getLongAcquire(8) == 42);
        }
    }

    @Test
    void aClosedQueuePairLetsGoOfItsBuffersWithoutAPoll() throws Exception {
        try (Rig rig = new Rig()) {
            BufferPool pool = rig.domain.bufferPool(1 << 20).build();
            for (int token = 0; token < 8; token++) {
                try (RegisteredBuffer buffer = pool.allocate(64)) {
                    rig.receive(token, buffer, 0, 64);
                }
            }
            assertThat(pool.lentBuffers()).isEqualTo(8);
            rig.far.close();
            assertThat(pool.lentBuffers()).isZero();
            assertThat(Outcomes.await(rig.farCompletions, 8))
                    .map(Outcome::token)
                    .isSorted()
                    .doesNotHaveDuplicates();
        }
    }

    @Test
    void closingAQueuePairLosesNoReceiveOfItsSharedQueue() throws Exception {
        try (Rig rig = new Rig()) {
            TestDevice.assumeCapability(rig.device, Capability.SHARED_QUEUES);
            SharedReceiveQueue shared =
                    rig.domain.sharedReceiveQueue(rig.farCompletions).build();
            RegisteredBuffer buffer = rig.buffer(64, Access.LOCAL_WRITE);
            for (int round = 0; round < 3; round++) {
                QueuePair client = rig.domain.queuePair(rig.nearCompletions).build();
                QueuePair server = rig.domain
                        .queuePair(rig.farCompletions)
                        .sharedReceiveQueue(shared)
                        .build();
                rig.connect(client, server);
                shared.receives().receive(round, buffer);
                shared.receives().submit();
                client.sends().send(0, buffer, 0, 0);
                client.sends().submit();
                Outcomes.awaitSuccess(rig.nearCompletions, 1);
                if (!rig.device.supports(Capability.ACKNOWLEDGED_DELIVERY)) {
                    CountDownLatch arrived = new CountDownLatch(1);
                    rig.farCompletions.whenReady(arrived::countDown);
                    assertThat(arrived.await(PATIENCE.toSeconds(), TimeUnit.SECONDS))
                            .isTrue();
                }
                server.close();
                Outcome receive = Outcomes.await(rig.farCompletions, 1).get(0);
                assertThat(receive.token()).isEqualTo(round);
                assertThat(receive.queuePair()).isSameAs(server);
            }
            assertThat(shared.receives().outstanding()).isZero();
        }
    }

    @Test
    void aSmallMessageThatCompletedCanBePolledAfterItsRegionIsClosed() throws Exception {
        try (Rig rig = new Rig()) {
            RegisteredBuffer inbox = rig.buffer(1 << 20, Access.LOCAL_WRITE);
            rig.receive(1, inbox, 0, 16);
            rig.run(new SendRequest().send().add(rig.random(16), 0, 16));
            inbox.close();
            System.gc();
            assertThat(Outcomes.await(rig.farCompletions, 1))
                    .map(Outcome::token)
                    .containsExactly(1L);
        }
    }

    @Test
    void aDeviceClosesAsynchronously() throws Exception {
        long objects = TestBackEnd.CURRENT.objects();
        Rig rig = new Rig();
        ConnectionRig.await(rig.device.closeAsync());
        assertThat(TestBackEnd.CURRENT.objects()).isEqualTo(objects);
        ConnectionRig.await(rig.near.closeAsync());
    }
}

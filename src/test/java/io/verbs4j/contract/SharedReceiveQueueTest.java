package io.verbs4j.contract;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.verbs4j.DeviceEvent;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.EventType;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.Status;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Receives that many queue pairs draw on. */
final class SharedReceiveQueueTest {
    private final Rig rig = new Rig();
    private final RegisteredBuffer buffer = rig.buffer(128, Access.LOCAL_WRITE);
    private SharedReceiveQueue shared;

    @BeforeEach
    void create() {
        TestDevice.assumeCapability(rig.device, Capability.SHARED_QUEUES);
        shared = rig.domain.sharedReceiveQueue(rig.farCompletions).depth(8).build();
        for (int slot = 0; slot < 8; slot++) {
            assertThat(shared.receives().receive(slot, buffer, 8L * slot, 8)).isTrue();
        }
        shared.receives().submit();
    }

    @AfterEach
    void close() {
        rig.close();
    }

    private record Pair(QueuePair sender, QueuePair taker) {}

    private Pair connect() {
        QueuePair sender = rig.domain.queuePair(rig.nearCompletions).build();
        QueuePair taker = rig.domain
                .queuePair(rig.farCompletions)
                .sharedReceiveQueue(shared)
                .build();
        rig.connect(sender, taker);
        return new Pair(sender, taker);
    }

    private Outcome send(Pair pair, long value) throws InterruptedException {
        buffer.putLong(120, value);
        pair.sender.sends().send(0, buffer, 120, 8);
        pair.sender.sends().submit();
        Outcomes.awaitSuccess(rig.nearCompletions, 1);
        return Outcomes.awaitSuccess(rig.farCompletions, 1).get(0);
    }

    @Test
    void eachCompletionNamesTheQueuePairThatTookIt() throws Exception {
        List<Pair> pairs = List.of(connect(), connect(), connect());
        assertThat(shared.receives().receive(8, buffer)).isFalse();
        for (int message = 0; message < 30; message++) {
            Outcome outcome = send(pairs.get(message % 3), message);
            assertThat(outcome.queuePair()).isSameAs(pairs.get(message % 3).taker);
            assertThat(buffer.getLong(8 * outcome.token())).isEqualTo(message);
            shared.receives().receive(outcome.token(), buffer, 8 * outcome.token(), 8);
            shared.receives().submit();
        }
    }

    @Test
    void theLimitRaisesOneEventAndDisarms() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.SHARED_QUEUE_LIMIT);
        BlockingQueue<DeviceEvent> events = new LinkedBlockingQueue<>();
        rig.device.onEvent(events::add);
        Pair pair = connect();
        shared.setLimit(6);
        send(pair, 0);
        send(pair, 0);
        assertThat(shared.limit()).isEqualTo(6);
        send(pair, 0);

        DeviceEvent event = events.poll(PATIENCE.toSeconds(), TimeUnit.SECONDS);
        assertThat(event.type()).isEqualTo(EventType.SHARED_QUEUE_LIMIT_REACHED);
        assertThat(event.sharedReceiveQueue()).containsSame(shared);
        assertThat(shared.limit()).isZero();
        assertThatIllegalArgumentException().isThrownBy(() -> shared.setLimit(9));
    }

    @Test
    void receivesOutliveAQueuePairAndAreCancelledWithTheQueue() throws Exception {
        connect().taker.close();
        Pair pair = connect();
        send(pair, 1);

        shared.close();
        assertThat(pair.taker.isOpen()).isFalse();
        assertThat(Outcomes.await(rig.farCompletions, 7))
                .map(outcome -> outcome.failure().status())
                .containsOnly(Status.CANCELLED);
    }

    @Test
    void aQueuePairThatDoesNotFitIsRefused() {
        ProtectionDomain other = rig.device.newProtectionDomain();

        assertThatIllegalArgumentException()
                .isThrownBy(other.queuePair(rig.farCompletions).sharedReceiveQueue(shared)::build);
        assertThatIllegalArgumentException()
                .isThrownBy(rig.domain
                        .queuePair(rig.farCompletions)
                        .sharedReceiveQueue(shared)
                        .type(QueuePairType.UD)::build)
                .withMessageContaining("forDatagrams");
    }
}

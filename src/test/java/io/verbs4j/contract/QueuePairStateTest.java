package io.verbs4j.contract;

import static io.verbs4j.model.QueuePairAttribute.ACCESS;
import static io.verbs4j.model.QueuePairAttribute.ACK_TIMEOUT;
import static io.verbs4j.model.QueuePairAttribute.INITIATOR_DEPTH;
import static io.verbs4j.model.QueuePairAttribute.MTU;
import static io.verbs4j.model.QueuePairAttribute.PARTITION_KEY_INDEX;
import static io.verbs4j.model.QueuePairAttribute.PATH;
import static io.verbs4j.model.QueuePairAttribute.PEER_NUMBER;
import static io.verbs4j.model.QueuePairAttribute.PORT;
import static io.verbs4j.model.QueuePairAttribute.RECEIVE_SEQUENCE_NUMBER;
import static io.verbs4j.model.QueuePairAttribute.RESPONDER_DEPTH;
import static io.verbs4j.model.QueuePairAttribute.RETRY_COUNT;
import static io.verbs4j.model.QueuePairAttribute.RNR_RETRY_COUNT;
import static io.verbs4j.model.QueuePairAttribute.RNR_TIMER;
import static io.verbs4j.model.QueuePairAttribute.SEND_SEQUENCE_NUMBER;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.Capability;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.Limit;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.Status;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Queries, and queue pairs that are moved by hand. */
final class QueuePairStateTest {
    private final Rig rig = new Rig();

    @AfterEach
    void close() {
        rig.close();
    }

    @Test
    void aQueuePairGoesByHandThroughEveryStateAndAMissingAttributeIsNamed() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.CONNECT_BY_ENDPOINT);
        QueuePair pair = rig.near;
        GidEntry gid = pair.gid().orElseThrow();
        QueuePairAttributes almostReady = QueuePairAttributes.of(QueuePairState.RTR)
                .with(
                        PATH,
                        AddressVector.builder(1).global(gid.gid(), gid.index()).build())
                .with(PEER_NUMBER, pair.number())
                .with(RECEIVE_SEQUENCE_NUMBER, 0x123456)
                .with(RESPONDER_DEPTH, 2)
                .with(RNR_TIMER, 10);
        RegisteredBuffer buffer = rig.buffer(16, Access.REMOTE_WRITE);

        pair.modify(QueuePairAttributes.of(QueuePairState.RESET));
        assertThatIllegalStateException()
                .isThrownBy(() -> pair.sends().send(0, buffer))
                .withMessageContaining("RESET");
        assertThatIllegalStateException().isThrownBy(() -> pair.modify(almostReady));
        pair.modify(QueuePairAttributes.of(QueuePairState.INIT)
                .with(PORT, 1)
                .with(PARTITION_KEY_INDEX, 0)
                .with(ACCESS, Set.of(Access.REMOTE_WRITE)));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> pair.modify(almostReady))
                .withMessageContaining("missing [MTU]");
        pair.modify(almostReady.with(MTU, 512));
        pair.modify(QueuePairAttributes.of(QueuePairState.RTS)
                .with(SEND_SEQUENCE_NUMBER, 0x123456)
                .with(ACK_TIMEOUT, 15)
                .with(RETRY_COUNT, 6)
                .with(RNR_RETRY_COUNT, 5)
                .with(INITIATOR_DEPTH, 2));

        QueuePairAttributes now = pair.query();
        assertThat(Stream.of(
                                MTU,
                                PEER_NUMBER,
                                SEND_SEQUENCE_NUMBER,
                                ACK_TIMEOUT,
                                RETRY_COUNT,
                                RNR_RETRY_COUNT,
                                RNR_TIMER)
                        .map(key -> now.get(key).orElseThrow()))
                .containsExactly(512, pair.number(), 0x123456, 15, 6, 5, 10);
        assertThat(now.get(PATH).map(AddressVector::gid)).contains(gid.gid());
        assertThat(now.get(ACCESS)).contains(Set.of(Access.REMOTE_WRITE));
        rig.run(new SendRequest().write(buffer.remote(), 8).add(buffer, 0, 8));

        pair.receives().receive(9, buffer);
        pair.receives().submit();
        pair.modify(QueuePairAttributes.of(QueuePairState.ERROR));
        assertThat(Outcomes.await(rig.nearCompletions, 1).get(0).failure().status())
                .isEqualTo(Status.FLUSHED);
        pair.modify(QueuePairAttributes.of(QueuePairState.RESET));
        assertThat(pair.state()).isEqualTo(QueuePairState.RESET);
    }

    @Test
    void aResetCancelsWhatIsOutstandingAndThePairConnectsAgain() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.QUEUE_PAIR_REUSE);
        RegisteredBuffer buffer = rig.buffer(8, Access.LOCAL_WRITE);
        rig.receive(1, buffer, 0, 8);
        rig.far.modify(QueuePairAttributes.of(QueuePairState.RESET));
        assertThat(Outcomes.await(rig.farCompletions, 1).get(0).failure().status())
                .isIn(Status.CANCELLED, Status.FLUSHED);

        rig.far.connect(rig.near.endpoint());
        rig.receive(2, buffer, 0, 8);
        rig.run(new SendRequest().send());
        assertThat(Outcomes.awaitSuccess(rig.farCompletions, 1).get(0).token()).isEqualTo(2);
    }

    @Test
    void requestsOnAFailedQueuePairAreFlushed() throws Exception {
        rig.far.modify(QueuePairAttributes.of(QueuePairState.ERROR));
        RegisteredBuffer buffer = rig.buffer(8, Access.LOCAL_WRITE);
        rig.receive(1, buffer, 0, 8);
        rig.far.sends().send(2, buffer);
        rig.far.sends().submit();

        assertThat(Outcomes.await(rig.farCompletions, 2))
                .map(outcome -> outcome.failure().status())
                .containsOnly(Status.FLUSHED);
    }

    @Test
    void theRoutableGidIsChosenOverTheLinkLocalOneAndCanBeOverridden() {
        TestDevice.assumeCapability(rig.device, Capability.CONNECT_BY_ENDPOINT);
        QueuePairBuilder builder = rig.domain.queuePair(rig.nearCompletions);

        assertThat(rig.near.gid().orElseThrow().index()).isPositive();
        assertThat(rig.near.endpoint().gid().isIpv4()).isTrue();
        assertThat(builder.gidIndex(0).build().endpoint().gid().isLinkLocal()).isTrue();
        assertThatIllegalArgumentException()
                .isThrownBy(builder.gidIndex(200)::build)
                .withMessageContaining("no GID at index 200");
    }

    @Test
    void theDeviceDescribesItself() {
        DeviceInfo info = rig.device.info();

        assertThat(Rdma.devices())
                .anyMatch(listed -> listed.name().equals(TestDevice.NAME) && listed.guid() == info.guid());
        assertThat(info.ports()).singleElement().matches(port -> port.isActive() && port.mtu() >= 1024);
        assertThat(info.limit(Limit.QUEUE_DEPTH)).isBetween(1024L, 1L << 24);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> rig.device.port(2))
                .withMessageContaining("from 1 to 1");
        assertThatThrownBy(() -> Rdma.open("absent7"))
                .isInstanceOf(RdmaException.class)
                .hasMessageContaining("absent7");
    }

    @Test
    void thePartitionKeyTableHoldsTheDefaultKey() {
        TestDevice.assumeCapability(rig.device, Capability.PARTITION_KEYS);

        assertThat(rig.device.partitionKey(1, 0)).isEqualTo(0xffff);
        assertThatThrownBy(() -> rig.device.partitionKey(1, 5000)).isInstanceOf(IndexOutOfBoundsException.class);
        assertThatIllegalArgumentException().isThrownBy(() -> rig.device.partitionKey(9, 0));
    }
}

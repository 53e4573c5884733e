package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Operation;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.Status;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Writes of 8 bytes in one piece, and the extended queue pair that carries them. */
final class AtomicWriteTest {
    private final Rig rig = new Rig();
    private final RegisteredBuffer target = rig.buffer(64, Access.REMOTE_WRITE);
    private QueuePair writer;
    private QueuePair peer;

    @BeforeEach
    void connect() {
        TestDevice.assumeCapability(rig.device, Capability.ATOMIC_WRITE);
        writer = rig.domain
                .queuePair(rig.nearCompletions)
                .atomicWrites()
                .sendDepth(8)
                .sendSegments(2)
                .maxInline(32)
                .build();
        peer = rig.domain.queuePair(rig.farCompletions).build();
        rig.connect(writer, peer);
    }

    @AfterEach
    void close() {
        rig.close();
    }

    @Test
    void theValueArrivesAndTheRequestIsReported() throws Exception {
        assertThat(writer.sends().atomicWrite(7, target.remote(), 8, 0x0102030405060708L))
                .isTrue();
        writer.sends().submit();
        assertThat(Outcomes.awaitSuccess(rig.nearCompletions, 1))
                .containsExactly(new Outcome(7, Operation.ATOMIC_WRITE, 8, false, 0, writer, null));
        assertThat(target.getBytes(7, 10)).containsExactly(0, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    }

    /** Every order of the two kinds of request in a batch of four, so the queue also wraps several times. */
    @Test
    void itKeepsItsPlaceAmongOtherRequests() throws Exception {
        RegisteredBuffer values = rig.buffer(32);
        SendRequest request = new SendRequest();
        for (int kinds = 0; kinds < 16; kinds++) {
            for (int at = 0; at < 4; at++) {
                long value = 100L * kinds + at + 1;
                values.putLong(8L * at, value);
                // The first and the last go to the same place, where the last must win.
                long place = 8L * (at % 3);
                request = (kinds >> at & 1) != 0
                        ? request.atomicWrite(target.remote(), place, value)
                        : request.write(target.remote(), place).add(values, 8L * at, 8);
                assertThat(writer.sends().stage(at, request)).isTrue();
            }
            writer.sends().submit();
            assertThat(Outcomes.awaitSuccess(rig.nearCompletions, 4))
                    .extracting(Outcome::token)
                    .containsExactly(0L, 1L, 2L, 3L);
            assertThat(List.of(target.getLong(0), target.getLong(8), target.getLong(16)))
                    .containsExactly(100L * kinds + 4, 100L * kinds + 2, 100L * kinds + 3);
        }
    }

    /** Soft-RoCE's own builders get both of these wrong. */
    @Test
    void segmentsOfUnequalLengthArriveWholeFromAnExtendedQueuePair() throws Exception {
        RegisteredBuffer source = rig.random(32);
        RegisteredBuffer inbox = rig.buffer(128, Access.LOCAL_WRITE);
        peer.receives().receive(0, inbox, 0, 64);
        peer.receives().receive(1, inbox, 64, 64);
        peer.receives().submit();
        writer.sends().stage(0, new SendRequest().send().add(source, 0, 8).add(source, 8, 24));
        writer.sends()
                .stage(
                        1,
                        new SendRequest()
                                .send()
                                .add(source, 0, 8)
                                .add(source, 8, 24)
                                .inline());
        writer.sends().submit();
        Outcomes.awaitSuccess(rig.nearCompletions, 2);
        assertThat(Outcomes.awaitSuccess(rig.farCompletions, 2))
                .extracting(Outcome::length)
                .containsExactly(32L, 32L);
        assertThat(inbox.getBytes(0, 32)).isEqualTo(source.getBytes(0, 32)).isEqualTo(inbox.getBytes(64, 32));
    }

    @Test
    void aTargetWithoutTheRightFailsItAndFlushesTheRest() throws Exception {
        RegisteredBuffer readOnly = rig.buffer(8, Access.REMOTE_READ, Access.LOCAL_WRITE);
        RemoteBuffer forged =
                RemoteBuffer.of(readOnly.address(), 8, readOnly.remote().key());
        writer.sends().atomicWrite(0, forged, 0, 1);
        writer.sends().atomicWrite(1, target.remote(), 0, 1);
        writer.sends().submit();
        assertThat(Outcomes.await(rig.nearCompletions, 2))
                .extracting(outcome -> outcome.failure().status())
                .containsExactly(Status.REMOTE_ACCESS_ERROR, Status.FLUSHED);
        assertThat(readOnly.getLong(0) | target.getLong(0)).isZero();
    }

    @Test
    void misuseThrowsAndStagesNothing() {
        SendQueue sends = writer.sends();
        RemoteBuffer remote = target.remote();
        assertThatThrownBy(() -> sends.atomicWrite(0, remote, 4, 1)).hasMessageContaining("multiple of 8");
        assertThatThrownBy(() -> sends.atomicWrite(0, remote, 64, 1)).isInstanceOf(IndexOutOfBoundsException.class);
        assertThatThrownBy(() -> sends.stage(
                        0, new SendRequest().atomicWrite(remote, 0, 1).add(target, 0, 8)))
                .hasMessageContaining("no segment");
        assertThatThrownBy(() -> sends.stage(
                        0, new SendRequest().atomicWrite(remote, 0, 1).immediate(1)))
                .hasMessageContaining("immediate");
        assertThatThrownBy(() -> rig.near.sends().atomicWrite(0, remote, 0, 1)).hasMessageContaining("atomicWrites()");
        assertThatThrownBy(rig.domain
                        .queuePair(rig.nearCompletions)
                        .type(QueuePairType.UD)
                        .atomicWrites()::build)
                .hasMessageContaining("only an RC");
        assertThat(sends.outstanding()).isZero();
    }

    @Test
    void aCloseCancelsWhatIsStagedAndTakesNoMore() throws Exception {
        RemoteBuffer remote = target.remote();
        assertThat(writer.sends().atomicWrite(0, remote, 0, 1)).isTrue();
        writer.close();
        writer.sends().submit();
        assertThat(Outcomes.await(rig.nearCompletions, 1).get(0).failure().status())
                .isEqualTo(Status.CANCELLED);
        assertThat(writer.sends().atomicWrite(1, remote, 0, 1)).isFalse();
        assertThat(target.getLong(0)).isZero();
    }
}

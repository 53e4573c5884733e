package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.ReceiveQueue;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.Segments;
import io.verbs4j.SendQueue;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Operation;
import io.verbs4j.model.RequestFailure;
import io.verbs4j.model.Status;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.time.Duration;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sends and receives on a reliable connection. */
final class SendReceiveTest {
    private final Rig rig =
            new Rig(builder -> builder.maxInline(64).sendSegments(3).receiveSegments(3));
    private final SendQueue sends = rig.near.sends();
    private final ReceiveQueue receives = rig.far.receives();

    @AfterEach
    void close() {
        rig.close();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 8, 64, 65, 1024, 4097, 8193, 300_000})
    void exactlyTheMessageArrives(int size) throws Exception {
        RegisteredBuffer source = rig.random(size + 3);
        RegisteredBuffer target = rig.buffer(size + 10, Access.LOCAL_WRITE);
        rig.receive(1, target, 5, size + 5);
        sends.send(2, source, 3, size);
        assertThat(sends.submit()).isOne();

        Outcome received = Outcomes.awaitSuccess(rig.farCompletions, 1).get(0);
        Outcome sent = Outcomes.awaitSuccess(rig.nearCompletions, 1).get(0);
        byte[] expected = new byte[size + 10];
        source.getBytes(3, expected, 5, size);
        assertThat(target.getBytes(0, size + 10)).isEqualTo(expected);
        assertThat(received).isEqualTo(new Outcome(1, Operation.RECEIVE, size, false, 0, rig.far, null));
        assertThat(sent).isEqualTo(new Outcome(2, Operation.SEND, size, false, 0, rig.near, null));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 0x01020304, 0x80000001, -1})
    void anImmediateArrivesUnchanged(int value) throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.IMMEDIATE_DATA);
        rig.receive(1, rig.buffer(8, Access.LOCAL_WRITE), 0, 8);
        rig.run(new SendRequest().send().immediate(value));

        Outcome received = Outcomes.awaitSuccess(rig.farCompletions, 1).get(0);
        assertThat(received.hasImmediate()).isTrue();
        assertThat(received.immediate()).isEqualTo(value);
    }

    @Test
    void segmentsAreGatheredAndScattered() throws Exception {
        RegisteredBuffer source = rig.random(300);
        RegisteredBuffer first = rig.buffer(100, Access.LOCAL_WRITE);
        RegisteredBuffer second = rig.buffer(200, Access.LOCAL_WRITE);
        receives.receive(1, new Segments().add(first).add(second, 0, 0).add(second, 10, 190));
        receives.submit();
        rig.run(new SendRequest()
                .send()
                .add(source, 200, 100)
                .add(source, 0, 50)
                .add(source, 100, 25));

        assertThat(Outcomes.awaitSuccess(rig.farCompletions, 1).get(0).length()).isEqualTo(175);
        assertThat(first.getBytes(0, 100)).isEqualTo(source.getBytes(200, 100));
        assertThat(second.getBytes(10, 50)).isEqualTo(source.getBytes(0, 50));
        assertThat(second.getBytes(60, 25)).isEqualTo(source.getBytes(100, 25));
    }

    @Test
    void inlineDataIsTakenWhenItIsStaged() throws Exception {
        assumeTrue(rig.near.maxInline() > 0, "the device grants no inline space");
        RegisteredBuffer source = rig.random(40);
        byte[] expected = source.getBytes(0, 40);
        RegisteredBuffer target = rig.buffer(40, Access.LOCAL_WRITE);
        rig.receive(1, target, 0, 40);
        sends.stage(
                2,
                new SendRequest().send().add(source, 0, 15).add(source, 15, 25).inline());
        source.close();
        sends.submit();

        Outcomes.awaitSuccess(rig.farCompletions, 1);
        assertThat(target.getBytes(0, 40)).isEqualTo(expected);
    }

    @Test
    void aSendWaitsForALateReceive() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.RNR_RETRY);
        RegisteredBuffer buffer = rig.buffer(8, Access.LOCAL_WRITE);
        sends.send(1, buffer);
        sends.submit();
        assertThat(rig.nearCompletions.poll(new Outcomes(), 1, Duration.ofMillis(50)))
                .isZero();

        rig.receive(2, buffer, 0, 8);
        Outcomes.awaitSuccess(rig.nearCompletions, 1);
    }

    @Test
    void withRetriesOffASendWithNoReceiveFails() throws Exception {
        try (Rig impatient = new Rig(builder -> builder.rnrRetryCount(0))) {
            if (!impatient.device.supports(Capability.ACKNOWLEDGED_DELIVERY)) {
                impatient.refuse(new SendRequest().send());
                return;
            }
            RequestFailure failure = impatient.fail(new SendRequest().send());
            assertThat(failure.status()).isEqualTo(Status.RNR_RETRY_EXCEEDED);
            assertThat(failure.message()).contains("no receive posted");
        }
    }

    @Test
    void aMessageLongerThanItsReceiveFailsAtBothEnds() throws Exception {
        RegisteredBuffer target = rig.buffer(200, Access.LOCAL_WRITE);
        rig.receive(1, target, 0, 100);

        rig.refuse(
                new SendRequest().send().add(rig.random(101), 0, 101),
                Status.REMOTE_INVALID_REQUEST,
                Status.REMOTE_OPERATION_ERROR);
        assertThat(Outcomes.await(rig.farCompletions, 1).get(0).succeeded()).isFalse();
        assertThat(target.getBytes(100, 100)).containsOnly(0);
    }

    @Test
    void tooMuchInlineTooManySegmentsAndAFullQueueAreThreeOutcomes() {
        RegisteredBuffer buffer = rig.buffer(100);
        SendRequest request = new SendRequest();

        assertThatIllegalArgumentException()
                .isThrownBy(() -> sends.stage(
                        0,
                        request.send()
                                .add(rig.buffer(8192), 0, rig.near.maxInline() + 1)
                                .inline()))
                .withMessageContaining("maxInline");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> sends.stage(
                        0,
                        request.send()
                                .add(buffer, 0, 1)
                                .add(buffer, 1, 1)
                                .add(buffer, 2, 1)
                                .add(buffer, 3, 1)))
                .withMessageContaining("sendSegments");
        assertThat(LongStream.range(0, 100).filter(token -> sends.send(token, buffer)))
                .hasSize(sends.depth());
        assertThat(sends.isOpen()).isTrue();
        RegisteredBuffer inbox = rig.buffer(8192, Access.LOCAL_WRITE);
        LongStream.range(0, sends.depth()).forEach(token -> rig.receive(token, inbox, 0, 8192));
        assertThat(sends.submit()).isEqualTo(sends.outstanding());
    }
}

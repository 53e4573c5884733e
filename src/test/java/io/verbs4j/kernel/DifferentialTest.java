package io.verbs4j.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The same random requests, many of them wrong, on Soft-RoCE and on the software device in one JVM. */
@Tag("kernel")
final class DifferentialTest {
    private static final int BYTES = 6000;

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void statusesAndMemoryAgree(int seed) throws Exception {
        List<String> kernel = transcript("rxe0", seed);

        assertThat(transcript("soft0", seed)).isEqualTo(kernel);
        assertThat(String.join(" ", kernel)).contains("ok", "REMOTE_ACCESS_ERROR", "FLUSHED");
    }

    private static List<String> transcript(String name, int seed) throws Exception {
        Random random = new Random(seed);
        List<String> lines = new ArrayList<>();
        try (Device device = Rdma.open(name)) {
            ProtectionDomain domain = device.newProtectionDomain();
            RegisteredBuffer local = domain.allocate(BYTES, Access.LOCAL_WRITE).buffer();
            RegisteredBuffer open = domain.allocate(
                            BYTES, Access.REMOTE_READ, Access.REMOTE_WRITE, Access.REMOTE_ATOMIC)
                    .buffer();
            RegisteredBuffer readOnly =
                    domain.allocate(BYTES, Access.REMOTE_READ).buffer();
            for (RegisteredBuffer buffer : List.of(local, open, readOnly)) {
                random.ints(BYTES / 4).forEach(buffer.view()::putInt);
            }
            for (int sequence = 0; sequence < 25; sequence++) {
                try (CompletionQueue sent = device.newCompletionQueue(128);
                        CompletionQueue received = device.newCompletionQueue(128)) {
                    QueuePair near = domain.queuePair(sent).rnrRetryCount(0).build();
                    QueuePair far = domain.queuePair(received).build();
                    near.connect(far.endpoint());
                    far.connect(near.endpoint());
                    for (int step = 0; step < 6; step++) {
                        if (random.nextInt(30) == 0) {
                            near.modify(QueuePairAttributes.of(QueuePairState.ERROR));
                        }
                        near.sends()
                                .stage(
                                        step,
                                        request(random, local, random.nextInt(8) == 0 ? readOnly : open, far, open));
                        near.sends().submit();
                        Outcome outcome = Outcomes.await(sent, 1).get(0);
                        lines.add(outcome.operation() + " "
                                + (outcome.succeeded()
                                        ? "ok"
                                        : outcome.failure().status()));
                    }
                    lines.add(near.state().name());
                }
                lines.add(Stream.of(local, open, readOnly)
                        .map(buffer -> buffer.view().hashCode())
                        .toList()
                        .toString());
            }
        }
        return lines;
    }

    /** A range that is wrong stays within one packet, since a NIC may place the packets before the bad one. */
    private static SendRequest request(
            Random random, RegisteredBuffer local, RegisteredBuffer target, QueuePair far, RegisteredBuffer inbox) {
        int key = target.remote().key() ^ (random.nextInt(15) == 0 ? 0x100000 : 0);
        boolean outside = random.nextInt(15) == 0;
        int length = 1 + random.nextInt(outside ? 500 : 3000);
        int offset = outside ? BYTES : 8 * random.nextInt(300);
        RemoteBuffer remote = RemoteBuffer.of(target.address(), 2 * BYTES, key);
        SendRequest request = new SendRequest();
        return switch (random.nextInt(5)) {
            case 0 ->
                request.write(remote, outside ? BYTES - length + 1 : offset).add(local, 1, length);
            case 1 ->
                request.read(remote, outside ? BYTES - length + 1 : offset).add(local, 2, length);
            case 2 -> request.fetchAndAdd(remote, offset, random.nextLong()).add(local, 0, 8);
            case 3 ->
                request.compareAndSwap(remote, offset, random.nextBoolean() && !outside ? target.getLong(offset) : 0, 7)
                        .add(local, 8, 8);
            default -> {
                if (random.nextInt(8) > 0) {
                    far.receives().receive(0, inbox, 3000, 3000);
                    far.receives().submit();
                }
                yield request.send().add(local, 3, length);
            }
        };
    }
}

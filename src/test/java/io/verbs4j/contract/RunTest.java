package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.BufferPool;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.Rig;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Runs of like requests. */
final class RunTest {
    private static final int DEPTH = 16;
    private static final int SIZE = 8192;

    private final Rig rig = new Rig(builder -> builder.sendDepth(DEPTH).receiveDepth(DEPTH));
    private final SendQueue sends = rig.near.sends();
    private final SendRequest request = new SendRequest();
    private final RegisteredBuffer shared = rig.buffer(SIZE, Access.REMOTE_READ, Access.REMOTE_WRITE);
    private final RemoteBuffer remote = shared.remote();

    @AfterEach
    void close() {
        rig.close();
    }

    private void submitAndExpect(long firstToken, int count, long length) throws InterruptedException {
        assertThat(sends.submit()).isEqualTo(count);
        List<Outcome> outcomes = Outcomes.awaitSuccess(rig.nearCompletions, count);
        assertThat(outcomes.stream().map(Outcome::token))
                .isEqualTo(
                        LongStream.range(firstToken, firstToken + count).boxed().toList());
        assertThat(outcomes).allMatch(outcome -> outcome.length() == length);
    }

    @Test
    void randomRunsMoveExactlyTheirRanges() throws Exception {
        SplittableRandom random = new SplittableRandom(16);
        RegisteredBuffer plain = rig.random(SIZE);
        BufferPool pool = rig.domain.bufferPool(1 << 20).build();
        RegisteredBuffer pooled = pool.allocate(SIZE);
        pooled.putBytes(0, plain.getBytes(0, SIZE));
        RegisteredBuffer back = rig.readTarget(SIZE);
        for (int round = 0; round < 12; round++) {
            int length = List.of(200, 8, 300, 1).get(round % 4);
            int count = 1 + random.nextInt(DEPTH);
            int offset = random.nextInt(50);
            int stride = random.nextInt(400);
            int remoteStride = length + random.nextInt(100);
            shared.putBytes(0, new byte[SIZE]);
            back.putBytes(0, new byte[SIZE]);

            request.write(remote, 3).add(round % 3 == 2 ? pooled : plain, offset, length);
            assertThat(sends.stageRun(100, request, count, stride, remoteStride))
                    .isEqualTo(count);
            submitAndExpect(100, count, length);
            request.read(remote, 3).add(back, 0, length);
            assertThat(sends.stageRun(-5, request, count, length, remoteStride)).isEqualTo(count);
            submitAndExpect(-5, count, length);

            byte[] spread = new byte[SIZE];
            byte[] packed = new byte[SIZE];
            for (int at = 0; at < count; at++) {
                plain.getBytes(offset + (long) at * stride, spread, 3 + at * remoteStride, length);
                plain.getBytes(offset + (long) at * stride, packed, at * length, length);
            }
            assertThat(shared.getBytes(0, SIZE)).as("round %d", round).isEqualTo(spread);
            assertThat(back.getBytes(0, SIZE)).as("round %d", round).isEqualTo(packed);
        }
        assertThat(pooled.isInUse()).isFalse();
    }

    @Test
    void aRunOfSendsStopsWhereTheQueueIsFull() throws Exception {
        RegisteredBuffer source = rig.random(SIZE);
        for (int at = 0; at < DEPTH; at++) {
            rig.receive(at, shared, at * 200L, 200);
        }
        sends.send(0, source, 0, 200);
        assertThat(sends.stageRun(1, request.send().add(source, 200, 200), 30, 200, 0))
                .isEqualTo(DEPTH - 1);
        assertThat(sends.stageRun(99, request, 2, 0, 0)).isZero();
        submitAndExpect(0, DEPTH, 200);
        Outcomes.awaitSuccess(rig.farCompletions, DEPTH);
        assertThat(shared.getBytes(0, DEPTH * 200)).isEqualTo(source.getBytes(0, DEPTH * 200));
    }

    @Test
    void segmentsThatComeBeforeTheOperationAreNotDroppedInSilence() {
        assertThatThrownBy(() -> request.add(shared, 0, 8).read(remote, 0)).hasMessageContaining("name it first");
    }

    @Test
    void aRunThatLeavesEitherBufferStagesNothing() {
        request.write(remote, 0).add(rig.random(SIZE), 0, 200);
        for (long stride : new long[] {(SIZE - 200) / 4 + 1, Long.MAX_VALUE, 1L << 62, 1L << 61}) {
            assertThatThrownBy(() -> sends.stageRun(0, request, 5, stride, 0))
                    .isInstanceOf(IndexOutOfBoundsException.class);
            assertThatThrownBy(() -> sends.stageRun(0, request, 5, 0, stride))
                    .isInstanceOf(IndexOutOfBoundsException.class);
        }
        assertThatThrownBy(() -> sends.stageRun(0, request, 5, -1, 0)).isInstanceOf(IllegalArgumentException.class);
        assertThatThrownBy(() -> sends.stageRun(0, request, 0, 0, 0)).isInstanceOf(IllegalArgumentException.class);
        assertThatThrownBy(() -> sends.stageRun(0, request.fence(), 5, 0, 0)).hasMessageContaining("without options");
        assertThat(sends.outstanding()).isZero();
    }
}

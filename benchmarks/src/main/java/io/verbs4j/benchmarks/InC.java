package io.verbs4j.benchmarks;

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** The bare JNI call, and the loops of {@link Posting} in C. The library never touches the queues that these use. */
@State(Scope.Thread)
public class InC {
    /** Enough that the one JNI call around a loop does not show. */
    private static final int ROUNDS = 10_000;

    private long queuePair;
    private long region;

    @Setup
    public void open(Lane lane) {
        queuePair = lane.queuePair.unsafeHandle();
        region = lane.region.unsafeHandle();
    }

    @Benchmark
    public long jniCall() {
        return Yardstick.nothing(queuePair, region, 1);
    }

    @Benchmark
    @OperationsPerInvocation(ROUNDS)
    public void emptyPoll() {
        expect(0, Yardstick.poll(queuePair, ROUNDS));
    }

    @Benchmark
    @OperationsPerInvocation(ROUNDS)
    public void postPoll() {
        expect(ROUNDS, Yardstick.write(queuePair, region, Lane.BYTES, ROUNDS, 1));
    }

    @Benchmark
    @OperationsPerInvocation(ROUNDS * Lane.BATCH)
    public void batch32() {
        expect(ROUNDS * Lane.BATCH, Yardstick.write(queuePair, region, Lane.BYTES, ROUNDS, Lane.BATCH));
    }

    @Benchmark
    @OperationsPerInvocation(ROUNDS)
    public void receive() {
        expect(ROUNDS, Yardstick.receive(queuePair, region, Lane.BYTES, ROUNDS));
    }

    @Benchmark
    @OperationsPerInvocation(ROUNDS)
    public void inlineSend() {
        expect(ROUNDS, Yardstick.sendInline(queuePair, region, Lane.INLINE_BYTES, ROUNDS));
    }

    static void expect(long expected, long completed) {
        if (completed != expected) {
            throw new IllegalStateException(completed + " requests completed, not " + expected);
        }
    }
}

package io.verbs4j.benchmarks;

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** The loops of {@link Posting} on a {@link BareQueue}, which shows how much of their cost is Java's. */
@State(Scope.Thread)
public class InBareJava {
    private BareQueue writes;
    private BareQueue inlineSends;

    @Setup
    public void open(Lane lane) {
        writes = new BareQueue(lane.queuePair, lane.region, lane.remote, Abi.WRITE, 0, Lane.BYTES);
        inlineSends = new BareQueue(lane.queuePair, lane.region, lane.remote, Abi.SEND, Abi.INLINE, Lane.INLINE_BYTES);
    }

    @Benchmark
    public int emptyPoll() {
        return writes.poll();
    }

    @Benchmark
    public void postPoll() {
        writes.post(1);
        InC.expect(1, writes.poll());
    }

    @Benchmark
    @OperationsPerInvocation(Lane.BATCH)
    public void batch32() {
        writes.post(Lane.BATCH);
        InC.expect(1, writes.poll());
    }

    @Benchmark
    public void receive() {
        writes.postReceive();
        InC.expect(1, writes.poll());
    }

    @Benchmark
    public void inlineSend() {
        inlineSends.post(1);
        InC.expect(1, inlineSends.poll());
    }
}

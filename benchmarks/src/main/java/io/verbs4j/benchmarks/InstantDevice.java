package io.verbs4j.benchmarks;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** {@code soft0} in the mode that completes every request at once and copies nothing. */
@State(Scope.Benchmark)
public class InstantDevice {
    static final int MAX_INLINE = 16;

    final Device device = open();
    final ProtectionDomain domain = device.newProtectionDomain();

    private static Device open() {
        if (!"1".equals(System.getenv("SOFTVERBS_INSTANT"))) {
            throw new IllegalStateException("set SOFTVERBS_INSTANT=1, as benchmarks/run does");
        }
        return Rdma.open("soft0");
    }

    /** Returns a queue pair that is connected to itself. */
    QueuePair queuePair(CompletionQueue completions, int depth) {
        QueuePair queuePair = domain.queuePair(completions)
                .sendDepth(depth)
                .receiveDepth(depth)
                .maxInline(MAX_INLINE)
                .build();
        queuePair.connect(queuePair.endpoint());
        return queuePair;
    }

    @TearDown
    public void close() {
        device.close();
    }
}

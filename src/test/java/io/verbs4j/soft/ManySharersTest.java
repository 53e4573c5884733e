package io.verbs4j.soft;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.Rdma;
import io.verbs4j.model.Capability;
import io.verbs4j.support.TestDevice;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Closing the queue pairs of a shared receive queue takes work in proportion to their number. */
final class ManySharersTest {
    @Test
    void aCloseAllocatesNoMoreAmongManyThanAmongFew() {
        assertThat(bytesForEachClose(4000)).isLessThan(2 * bytesForEachClose(100));
    }

    private static long bytesForEachClose(int count) {
        try (Device device = Rdma.open("soft0")) {
            TestDevice.assumeCapability(device, Capability.SHARED_QUEUES);
            ProtectionDomain domain = device.newProtectionDomain();
            CompletionQueue completions = device.newCompletionQueue(count + 64);
            QueuePairBuilder builder = domain.queuePair(completions)
                    .sendDepth(1)
                    .sharedReceiveQueue(domain.sharedReceiveQueue(completions).build());
            List<QueuePair> pairs = Stream.generate(builder::build).limit(count).toList();
            var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
            long before = threads.getCurrentThreadAllocatedBytes();
            pairs.forEach(QueuePair::close);
            return (threads.getCurrentThreadAllocatedBytes() - before) / count;
        }
    }
}

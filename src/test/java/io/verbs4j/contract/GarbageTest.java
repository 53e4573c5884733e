package io.verbs4j.contract;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.AddressHandle;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.MemoryWindow;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.SendRequest;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.RequestFailure;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import io.verbs4j.testing.LeakCheck;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Posting, polling and waiting allocate nothing. */
final class GarbageTest implements CompletionHandler {
    private static final int ROUNDS = 300;

    private final Rig rig = new Rig(builder -> builder.maxInline(16).sendSegments(2));
    private final RegisteredBuffer buffer =
            rig.buffer(256, Access.REMOTE_WRITE, Access.REMOTE_READ, Access.REMOTE_ATOMIC, Access.WINDOW_BIND);
    private final RemoteBuffer remote = buffer.remote();
    private final SendQueue sends = rig.near.sends();
    private final SendRequest request = new SendRequest();
    private long sum;

    @AfterEach
    void close() {
        rig.close();
    }

    /** The JVM itself allocates now and then, when it links or compiles, so the best of several runs counts. */
    private static void assertNoGarbage(LeakCheck.Block<InterruptedException> round) throws InterruptedException {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long least = Long.MAX_VALUE;
        for (int run = 0; run < 10 && least > 0; run++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int turn = 0; turn < ROUNDS; turn++) {
                round.run();
            }
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
            assertThat(before).isPositive();
        }
        assertThat(least).as("bytes in " + ROUNDS + " rounds").isZero();
    }

    private void finish(CompletionQueue completions, int count) throws InterruptedException {
        for (int left = count; left > 0; left--) {
            if (completions.poll(this, 1, PATIENCE) != 1) {
                throw new AssertionError("a completion is missing");
            }
        }
    }

    @Test
    void onAConnection() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.ATOMICS);
        RegisteredBuffer pooled = rig.domain.bufferPool(1 << 20).build().allocate(64);
        assertNoGarbage(() -> {
            rig.far.receives().receive(1, buffer, 0, 64);
            rig.far.receives().receive(1, pooled);
            rig.far.receives().submit();
            sends.send(2, buffer, 64, 8);
            sends.stage(
                    3, request.send().add(buffer, 64, 20).add(buffer, 100, 20).immediate(5));
            sends.write(4, pooled, 0, 64, remote, 128);
            sends.read(5, buffer, 192, 8, remote, 128);
            sends.fetchAndAdd(6, buffer, 200, remote, 208, 1);
            sends.compareAndSwap(7, buffer, 216, remote, 208, 1, 2);
            sends.submit();
            finish(rig.nearCompletions, 6);
            finish(rig.farCompletions, 2);
            rig.farCompletions.poll(this, 1);
        });
    }

    @Test
    void withAtomicWrites() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.ATOMIC_WRITE);
        QueuePair pair =
                rig.domain.queuePair(rig.nearCompletions).atomicWrites().build();
        pair.connect(pair.endpoint());
        assertNoGarbage(() -> {
            pair.sends().write(1, buffer, 0, 8, remote, 128);
            pair.sends().atomicWrite(2, remote, 136, 1);
            pair.sends().submit();
            finish(rig.nearCompletions, 2);
        });
    }

    @Test
    void withTimestampsAndMemoryOnDemand() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.COMPLETION_TIMESTAMPS);
        TestDevice.assumeCapability(rig.device, Capability.ON_DEMAND_PAGING);
        CompletionQueue timestamped = rig.device.newTimestampedCompletionQueue(128);
        QueuePair pair = rig.domain.queuePair(timestamped).build();
        pair.connect(pair.endpoint());
        RegisteredBuffer lazy = rig.buffer(64, Access.ON_DEMAND, Access.LOCAL_WRITE);
        assertNoGarbage(() -> {
            pair.receives().receive(1, lazy, 0, 32);
            pair.receives().submit();
            pair.sends().send(2, lazy, 32, 32);
            pair.sends().submit();
            finish(timestamped, 2);
        });
    }

    @Test
    void whileAsleep() throws Exception {
        Duration briefly = Duration.ofNanos(200_000);
        assertNoGarbage(() -> rig.nearCompletions.poll(this, 1, briefly));
    }

    @Test
    void withDatagramsThroughASharedQueue() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.DATAGRAMS);
        TestDevice.assumeCapability(rig.device, Capability.SHARED_QUEUES);
        SharedReceiveQueue shared = rig.domain
                .sharedReceiveQueue(rig.nearCompletions)
                .forDatagrams()
                .build();
        QueuePair pair = rig.domain
                .queuePair(rig.nearCompletions)
                .type(QueuePairType.UD)
                .sharedReceiveQueue(shared)
                .build();
        AddressHandle self = pair.newAddressHandle(pair.endpoint());
        assertNoGarbage(() -> {
            shared.receives().receive(1, buffer, 0, 64);
            shared.receives().submit();
            pair.sends().stage(2, request.send().add(buffer, 64, 64).to(self));
            pair.sends().submit();
            finish(rig.nearCompletions, 2);
        });
    }

    @Test
    void withWindows() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.MEMORY_WINDOWS);
        MemoryWindow window = rig.domain.newMemoryWindow();
        Set<Access> rights = Set.of(Access.REMOTE_READ);
        assertNoGarbage(() -> {
            sends.bind(1, window, buffer, 0, 8, rights);
            sends.invalidate(2, window);
            sends.submit();
            finish(rig.nearCompletions, 2);
        });
    }

    @Override
    public void onSuccess(Completion completion) {
        sum += completion.token()
                + completion.length()
                + completion.immediate()
                + (completion.hasTimestamp() ? completion.timestamp() : 0)
                + completion.queuePair().number();
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        throw new AssertionError(failure.message() + " after " + sum);
    }
}

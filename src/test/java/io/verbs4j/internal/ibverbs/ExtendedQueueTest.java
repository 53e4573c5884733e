package io.verbs4j.internal.ibverbs;

import static io.verbs4j.support.ConnectionRig.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.internal.os.Memory;
import io.verbs4j.internal.rules.QueuePairSettings;
import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.internal.spi.NativeDomain;
import io.verbs4j.internal.spi.NativeObject;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.internal.spi.NativeRegion;
import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.internal.spi.ReceiveChain;
import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.internal.spi.Tuning;
import io.verbs4j.model.Access;
import io.verbs4j.model.PortInfo;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/**
 * Polls an {@code ibv_cq_ex} without timestamps. The API makes one only with them, and Soft-RoCE has none, so this is how
 * {@link ExtendedCompletions} meets a provider of rdma-core.
 */
final class ExtendedQueueTest {
    private static final int CAPACITY = 15;

    @Test
    void entriesArriveOnceAndWholeAsTheQueueWraps() throws Exception {
        IbvProvider provider = TestBackEnd.CURRENT == TestBackEnd.SOFTWARE ? IbvProvider.SOFTWARE : IbvProvider.SYSTEM;
        IbvContextDevice device = (IbvContextDevice) provider.open(TestDevice.NAME);
        Deque<NativeObject> made = new ArrayDeque<>(List.of(device));
        Memory memory = Memory.allocate(4096, false);
        try {
            PortInfo port = device.query().ports().get(0);
            NativeCompletionQueue queue;
            try {
                queue = IbvCompletionQueue.create(device, CAPACITY, 0, ExtendedVerbs.STANDARD_FIELDS);
            } catch (RdmaException e) {
                assumeTrue(e.reason() != RdmaException.Reason.UNSUPPORTED, "the device lacks ibv_cq_ex");
                throw e;
            }
            made.push(queue);
            NativeDomain domain = device.newDomain();
            made.push(domain);
            NativeRegion region = domain.register(memory.address(), 4096, Set.of(Access.LOCAL_WRITE));
            made.push(region);
            QueuePairShape shape = new QueuePairShape(QueuePairType.UD, queue, queue, null, 4, 4, 1, 1, 0, false);
            NativeQueuePair pair = domain.newQueuePair(shape);
            made.push(pair);
            Tuning defaults = new Tuning(QueuePairAttributes.empty(), null, null, null);
            QueuePairSettings settings =
                    new QueuePairSettings(shape, port, null, port.mtu(), 0, 0, 0, Set.of(), defaults).on(port);
            pair.modify(settings.toInit());
            pair.modify(QueuePairAttributes.of(QueuePairState.RTR));
            pair.modify(settings.toReadyToSend(0));
            NativeObject self = domain.newAddressHandle(
                    settings.pathTo(settings.gid().gid(), port.lid()).build());
            made.push(self);

            SendChain sends = pair.newSendChain();
            ReceiveChain receives = pair.newReceiveChain();
            CompletionBatch batch = queue.newBatch(8);
            for (int round = 1; round <= 2 * CAPACITY; round++) {
                receives.segment(0, 0, memory.address(), 128, region.localKey());
                receives.receive(0, -round, 1);
                assertThat(receives.post(1)).isTrue();
                sends.segment(0, 0, memory.address() + 128, round, region.localKey());
                sends.send(0, round, 1, SendChain.IMMEDIATE, 0x01020300 + round);
                sends.destination(0, self.handle(), pair.number(), settings.queueKey());
                sends.signal(0);
                assertThat(sends.post(1)).isTrue();
                assertThat(await(batch, 2))
                        .containsExactlyInAnyOrder(
                                List.of((long) round, pair.tag()),
                                List.of((long) -round, pair.tag(), 40L + round, 0x01020300L + round, (long)
                                        pair.number()));
                assertThat(batch.poll(8)).isZero();
            }
            receives.receive(0, 0, 1);
            assertThat(receives.post(1)).isTrue();
            pair.fail();
            Eventually.holds("the flush", () -> batch.poll(8) == 1);
            assertThat(batch.succeeded(0)).isFalse();
            assertThat(batch.status(0)).isEqualTo(io.verbs4j.model.Status.FLUSHED);
        } finally {
            made.forEach(NativeObject::destroy);
            memory.free(false);
        }
    }

    /** Returns the fields of each entry. Receives are those with a negative id. */
    private static List<List<Long>> await(CompletionBatch batch, int count) throws Exception {
        List<List<Long>> entries = new ArrayList<>();
        Eventually.holds(count + " entries", () -> {
            for (int at = 0, polled = batch.poll(8); at < polled; at++) {
                assertThat(batch.succeeded(at)).isTrue();
                entries.add(
                        batch.id(at) > 0
                                ? List.of(batch.id(at), batch.queuePairTag(at))
                                : List.of(
                                        batch.id(at),
                                        batch.queuePairTag(at),
                                        (long) batch.length(at),
                                        (long) batch.immediate(at),
                                        (long) batch.senderNumber(at)));
            }
            return entries.size() >= count;
        });
        return entries;
    }
}

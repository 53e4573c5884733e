package io.verbs4j.examples;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import java.time.Duration;
import java.util.concurrent.FutureTask;

/**
 * A one-sided ring. The producer writes records into the consumer's memory, and the consumer only polls that memory: it
 * posts nothing. The ring starts with two counters, of records written and of records taken.
 */
public final class Ring {
    private static final int WRITTEN = 0;
    private static final int TAKEN = 64;
    private static final int FIRST_SLOT = 128;
    private static final int SLOTS = 16;
    private static final int RECORDS = 1000;
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private Ring() {}

    public static void main(String[] arguments) throws Exception {
        try (Device device = Rdma.open()) {
            ProtectionDomain domain = device.newProtectionDomain();
            CompletionQueue completions = device.newCompletionQueue(128);
            QueuePair loop = domain.queuePair(completions).build();
            loop.connect(loop.endpoint());

            // Without RELAXED_ORDERING, writes of one queue pair reach this memory in the order that they were posted.
            RegisteredBuffer ring = domain.allocate(
                            slot(SLOTS - 1) + Long.BYTES, Access.REMOTE_WRITE, Access.REMOTE_READ)
                    .buffer();
            FutureTask<Long> consumer = new FutureTask<>(() -> consume(ring));
            Thread thread = new Thread(consumer);
            thread.setDaemon(true);
            thread.start();
            produce(
                    loop,
                    completions,
                    domain.allocate(FIRST_SLOT + Long.BYTES, Access.LOCAL_WRITE).buffer(),
                    ring.remote());
            System.out.println("the records add up to " + consumer.get());
        }
    }

    private static long slot(long record) {
        return FIRST_SLOT + record % SLOTS * Long.BYTES;
    }

    private static void produce(QueuePair pair, CompletionQueue completions, RegisteredBuffer own, RemoteBuffer ring)
            throws InterruptedException {
        for (long record = 0; record < RECORDS; record++) {
            while (record - own.getLong(TAKEN) == SLOTS) {
                pair.sends().read(0, own, TAKEN, Long.BYTES, ring, TAKEN);
                finish(pair, completions);
            }
            own.putLong(FIRST_SLOT, record + 1);
            own.putLong(WRITTEN, record + 1);
            // The counter goes in a later write: the bytes of one write can land in any order.
            pair.sends().write(0, own, FIRST_SLOT, Long.BYTES, ring, slot(record));
            pair.sends().write(0, own, WRITTEN, Long.BYTES, ring, WRITTEN);
            finish(pair, completions);
        }
    }

    private static void finish(QueuePair pair, CompletionQueue completions) throws InterruptedException {
        for (int left = pair.sends().submit(); left > 0; left--) {
            if (completions.poll(CompletionHandler.throwing(done -> {}), 1, PATIENCE) <= 0) {
                throw new IllegalStateException("a request did not complete");
            }
        }
    }

    private static long consume(RegisteredBuffer ring) {
        long sum = 0;
        for (long record = 0; record < RECORDS; record++) {
            // The acquiring read keeps the record from being read before the counter.
            while (ring.getLongAcquire(WRITTEN) == record) {
                Thread.onSpinWait();
            }
            sum += ring.getLong(slot(record));
            // The releasing write frees the slot only after it was read.
            ring.putLongRelease(TAKEN, record + 1);
        }
        return sum;
    }
}

package io.verbs4j;

import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.model.Status;
import org.jspecify.annotations.Nullable;

/**
 * What a poller must deliver before anything newer from the device, oldest first. The items are the list's own nodes, so
 * adding one cannot fail. The poller guards the list with its monitor.
 */
final class Backlog {
    abstract static sealed class Item {
        private @Nullable Item next;
    }

    /** Entries that a control call took out of the device. */
    static final class Collected extends Item {
        CompletionBatch batch;
        int count;

        Collected(CompletionBatch batch) {
            this.batch = batch;
        }
    }

    /** An order to fail a queue's requests from one number up to another, since the device will never complete them. */
    static final class Settlement extends Item {
        private static final long ALL = Long.MAX_VALUE;

        final WorkQueue queue;
        final long from;
        final long to;
        final Status status;

        /** For a receive queue: the next slot to look at, or -1 before the start, and how many are left. */
        int slot = -1;

        int slotsLeft;

        Settlement(WorkQueue queue, long from, long to, Status status) {
            this.queue = queue;
            this.from = from;
            this.to = to;
            this.status = status;
        }

        static Settlement ofClosed(WorkQueue queue) {
            return new Settlement(queue, 0, ALL, queue.owner.wasRemoved() ? Status.DEVICE_REMOVED : Status.CANCELLED);
        }

        /** Says whether the queue is closed, and leaves its completion queue afterwards. */
        boolean isLast() {
            return to == ALL;
        }

        boolean covers(long number) {
            return number >= from && number < to;
        }
    }

    /** The point from which no entry names a closed queue pair that took from a shared receive queue. */
    static final class ClosedSharer extends Item {
        final QueuePair queuePair;

        ClosedSharer(QueuePair queuePair) {
            this.queuePair = queuePair;
        }
    }

    private @Nullable Item first;
    private @Nullable Item last;
    private int collectedBatches;
    private @Nullable Collected spare;

    @Nullable
    Item first() {
        return first;
    }

    void add(Item item) {
        if (last == null) {
            first = item;
        } else {
            last.next = item;
        }
        last = item;
    }

    /** Adds one batch of entries from the device, and returns their number. The room comes first, so that none is lost. */
    int collect(NativeCompletionQueue queue, QueueTable table) {
        Collected room = spare != null ? spare : new Collected(queue.newBatch(Poller.BATCH_CAPACITY));
        spare = room;
        room.count = room.batch.poll(Poller.BATCH_CAPACITY);
        if (room.count > 0) {
            spare = null;
            add(room);
            collectedBatches++;
            table.preview(room.batch, room.count);
        }
        return room.count;
    }

    boolean hasEntries() {
        return collectedBatches > 0;
    }

    /** Removes the first item, and returns its batch. The poller's used one is kept for the next collection. */
    CompletionBatch swap(Collected collected, CompletionBatch used) {
        CompletionBatch entries = collected.batch;
        remove(collected);
        collectedBatches--;
        freeSpare();
        collected.batch = used;
        spare = collected;
        return entries;
    }

    void freeSpare() {
        if (spare != null) {
            spare.batch.free();
            spare = null;
        }
    }

    /** Removes the first item. */
    void remove(Item item) {
        first = item.next;
        item.next = null;
        if (first == null) {
            last = null;
        }
    }
}

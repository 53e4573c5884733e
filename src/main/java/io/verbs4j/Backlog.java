package io.verbs4j;

import io.verbs4j.internal.spi.CompletionBatch;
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

    /** Removes the first item. */
    void remove(Item item) {
        first = item.next;
        item.next = null;
        if (first == null) {
            last = null;
        }
    }
}

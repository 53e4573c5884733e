package io.verbs4j;

import io.verbs4j.model.RequestFailure;
import io.verbs4j.model.Status;
import org.jspecify.annotations.Nullable;

/** A failed request, with its cause worked out from what the library knows. */
record Failure(Status status, Status cause, long vendorCode, String message) implements RequestFailure {
    /** Describes an outstanding request. It comes before the request retires, so a shortage of memory loses no callback. */
    static Failure of(WorkQueue queue, int slot, Status status, long vendorCode) {
        boolean ended = status == Status.DEVICE_REMOVED || status == Status.CANCELLED;
        MemoryRegion closed = ended ? null : closedRegion(queue, slot);
        String detail = closed != null
                ? "its " + closed + " was closed while it was in flight"
                : status == Status.NOT_POSTED ? queue.refusal : status.description();
        String message = queue.operation(slot) + " with token " + queue.ring[2 * slot] + " on " + queue.owner
                + " failed with " + status + ": " + detail
                + (vendorCode == 0 ? "" : " (vendor code 0x" + Long.toHexString(vendorCode) + ")");
        Failure failure = new Failure(status, status, vendorCode, message);
        QueuePair queuePair = queue.poller.queuePairOf(queue);
        if (queuePair == null || status == Status.NOT_POSTED || queue.number(slot) < queue.firstSinceReset) {
            return failure;
        }
        if (!ended) {
            queuePair.health.completedInError(failure, queue.poller);
        }
        Failure first = queuePair.health.firstFailure();
        if (first == null && status == Status.FLUSHED) { // Soft-RoCE flushes a moment before it shows its port as down.
            return new Failure(
                    status,
                    status,
                    vendorCode,
                    message + ". The device gave no cause: its port may be going down, or a request or buffer was bad");
        }
        return first == null || (status != Status.FLUSHED && status != Status.CANCELLED)
                ? failure
                : new Failure(status, first.cause, vendorCode, message + ". The cause: " + first.message);
    }

    private static @Nullable MemoryRegion closedRegion(WorkQueue queue, int slot) {
        for (int part = 0; part < queue.bufferCount(slot); part++) {
            MemoryRegion region = queue.buffer(slot, part).region;
            if (!region.isOpen()) {
                return region;
            }
        }
        return null;
    }

    @Override
    public String toString() {
        return message;
    }
}

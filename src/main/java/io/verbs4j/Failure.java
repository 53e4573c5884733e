package io.verbs4j;

import io.verbs4j.model.RequestFailure;
import io.verbs4j.model.Status;

/** A failed request, with its cause worked out from what the library knows. */
record Failure(Status status, Status cause, long vendorCode, String message) implements RequestFailure {
    /** Describes the request that the queue's completion points at. */
    static Failure of(RequestRing queue, Status status, long vendorCode) {
        Completion completion = queue.completion;
        String detail = status == Status.NOT_POSTED ? queue.refusal : status.description();
        if (status != Status.DEVICE_REMOVED && status != Status.CANCELLED) {
            detail = queue.closedRegion(completion.slot)
                    .map(region -> "its " + region + " was closed while it was in flight")
                    .orElse(detail);
        }
        String message = completion + " on " + queue.owner + " failed with " + status + ": " + detail
                + (vendorCode == 0 ? "" : " (vendor code 0x" + Long.toHexString(vendorCode) + ")");
        Failure failure = new Failure(status, status, vendorCode, message);
        QueuePair queuePair = completion.findQueuePair();
        if (queuePair == null || status == Status.NOT_POSTED) {
            return failure;
        }
        if (status != Status.CANCELLED && status != Status.DEVICE_REMOVED) {
            queuePair.health.completedInError(failure);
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

    @Override
    public String toString() {
        return message;
    }
}

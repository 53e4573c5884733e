package io.verbs4j;

import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.model.Operation;
import io.verbs4j.model.Status;
import org.jspecify.annotations.Nullable;

/**
 * What is known of a send queue's requests, whenever that is more than "all up to this one succeeded". Evidence may come
 * in any order, and is kept here; the callbacks are made in the order of the requests.
 *
 * <p>An entry proves its own request. It also covers the earlier ones that the device does not report by themselves, since
 * a device works through those in order. A flush proves no success, so what it covers counts as flushed.
 */
@SuppressWarnings("EnumOrdinal") // only ever an index into values()
final class SendOutcomes {
    private static final Status[] STATUSES = Status.values();

    /** An outcome is one of these two, or {@link #FAILED} plus the ordinal of a status. */
    private static final byte UNKNOWN = 0;

    private static final byte SUCCEEDED = 1;
    private static final byte FAILED = 2;

    private final SendQueue queue;
    private final byte[] outcomes;

    /** By slot, what a bind or an invalidation runs if it succeeds. Made for the first that has such a step. */
    private volatile @Nullable Runnable @Nullable [] steps;

    /** The requests before this number have been covered by an entry. */
    private long covered;

    /** The device's own code for the request that broke the queue pair. */
    private long vendorCode;

    private long vendorCodeOf = -1;

    // For a close, which cannot wait for callbacks. Entries that have been recorded or previewed raise these.

    private volatile long reportedUpTo;
    private volatile long succeededUpTo;

    SendOutcomes(SendQueue queue) {
        this.queue = queue;
        outcomes = new byte[queue.mask + 1];
    }

    /** Called by the batch's owner, before it posts anything later. */
    void markUnposted(long from, long to, Status status) {
        for (long number = from; number < to; number++) {
            outcomes[slot(number)] = failed(status);
        }
    }

    /** Called by the batch's owner, for the request being staged. */
    void onSuccess(int slot, Runnable step) {
        @Nullable Runnable[] known = steps;
        if (known == null) {
            known = new Runnable[outcomes.length];
            steps = known;
        }
        known[slot] = step;
    }

    private void finishStep(int slot, boolean succeeded) {
        @Nullable Runnable[] known = steps;
        Runnable step = known == null ? null : known[slot];
        if (known != null && step != null) {
            if (succeeded) {
                step.run();
            }
            known[slot] = null;
        }
    }

    private int slot(long number) {
        return (int) number & queue.mask;
    }

    private static byte failed(Status status) {
        return (byte) (FAILED + status.ordinal());
    }

    /** Returns the full number of an outstanding request from the lower half of its id, or -1 for any other. */
    private long numberOf(int id) {
        long retired = queue.retiredSoFar();
        int earlier = id - (int) retired;
        return earlier >= 0 && earlier < queue.stagedSoFar() - retired ? retired + earlier : -1;
    }

    /** Records an entry, and makes the callbacks that are then due. The entry comes again until none is left. */
    int complete(int id, int index, CompletionHandler handler, int limit) {
        long number = numberOf(id);
        if (number >= 0 && outcomes[slot(number)] == UNKNOWN) {
            record(number, queue.poller.batch, index);
        }
        int delivered = deliver(0, 0, Status.OTHER, handler, limit);
        if (delivered < limit || queue.outstanding() == 0) {
            queue.poller.entryDone();
        }
        return delivered;
    }

    private void record(long number, CompletionBatch batch, int index) {
        boolean succeeded = batch.succeeded(index);
        byte own = succeeded ? SUCCEEDED : failed(batch.status(index));
        byte ofEarlier = own == failed(Status.FLUSHED) ? own : SUCCEEDED;
        if (!succeeded && ofEarlier == SUCCEEDED) {
            vendorCode = batch.vendorCode(index);
            vendorCodeOf = number;
        }
        for (covered = Math.max(covered, queue.retired); covered < number; covered++) {
            int slot = slot(covered);
            if (outcomes[slot] == UNKNOWN && (queue.ring[2 * slot + 1] & WorkQueue.SIGNALED) == 0) {
                outcomes[slot] = ofEarlier;
            }
        }
        outcomes[slot(number)] = own;
        note(number, succeeded);
    }

    int settle(Backlog.Settlement settlement, CompletionHandler handler, int limit) {
        return deliver(settlement.from, settlement.to, settlement.status, handler, limit);
    }

    /** Makes callbacks until a request's outcome is unknown. In a range of numbers, that counts as a given failure. */
    private int deliver(long from, long to, Status unknown, CompletionHandler handler, int limit) {
        int delivered = 0;
        while (delivered < limit && queue.retired < queue.stagedSoFar() && !queue.poller.stopped) {
            long number = queue.retired;
            int slot = slot(number);
            int outcome = outcomes[slot];
            if (outcome == UNKNOWN && (number < from || number >= to)) {
                break;
            }
            delivered++;
            finishStep(slot, outcome == SUCCEEDED);
            if (outcome == SUCCEEDED) {
                outcomes[slot] = UNKNOWN;
                queue.succeed(slot, handler);
            } else {
                Status status = outcome == UNKNOWN ? unknown : STATUSES[outcome - FAILED];
                Failure failure = Failure.of(queue, slot, status, number == vendorCodeOf ? vendorCode : 0);
                outcomes[slot] = UNKNOWN;
                queue.fail(slot, failure, handler);
            }
        }
        return delivered;
    }

    /** Notes an entry whose callback is still to come. Any thread may call it. */
    void preview(int id, boolean succeeded) {
        long number = numberOf(id);
        if (number >= 0) {
            note(number, succeeded);
        }
    }

    private synchronized void note(long number, boolean succeeded) {
        reportedUpTo = Math.max(reportedUpTo, number + 1);
        if (succeeded) {
            succeededUpTo = Math.max(succeededUpTo, number + 1);
        }
    }

    /** Returns the number of the first request of which the device has said nothing. */
    long firstUnreported() {
        return Math.max(queue.retiredSoFar(), reportedUpTo);
    }

    /** Counts the sends and writes in a range of outstanding requests. */
    int countMessages(long from, long to) {
        int count = 0;
        for (long number = from; number < to; number++) {
            Operation operation = queue.operation(slot(number));
            count += operation == Operation.SEND || operation == Operation.WRITE || operation == Operation.ATOMIC_WRITE
                    ? 1
                    : 0;
        }
        return count;
    }

    /**
     * Counts the sends and writes of a closed queue that have had no callback and did not complete. Unsignaled ones at the
     * end did, if the device had nothing to flush.
     */
    int countLost(long submitted, long signaled) {
        long first = Math.max(Math.max(queue.retiredSoFar(), succeededUpTo), queue.firstSinceReset);
        return countMessages(first, reportedUpTo > first ? submitted : signaled);
    }
}

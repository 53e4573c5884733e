package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.Status;
import java.time.Duration;

/**
 * The rare paths of staging and submitting: another thread has the batch, the queue is not ready, or the device refuses.
 * None takes the device's lock.
 */
final class SlowPosting {
    /** How long a thread waits for another's batch that stands still. */
    static final Duration BATCH_PATIENCE = Duration.ofSeconds(2);

    /** An interrupt ends only a wait that has outlasted its spinning. */
    private static final int SPINS = 200;

    private SlowPosting() {}

    /** Enters a queue's gate, and waits for another thread's batch if need be. False if the queue is closed first. */
    static boolean enter(WorkQueue queue) {
        return (queue.enterAsHolder() && !submitInherited(queue)) || await(queue);
    }

    /** Submits the batch of a thread that died, which leaves the gate, and says whether there was one. */
    private static boolean submitInherited(WorkQueue queue) {
        return queue.staged != queue.posted && queue.postBatch(true) > 0;
    }

    private static boolean await(WorkQueue queue) {
        long deadline = Deadline.after(BATCH_PATIENCE);
        long seen = queue.stagedSoFar();
        for (int attempt = 0; !queue.tryEnter() || submitInherited(queue); attempt++) {
            long staged = queue.stagedSoFar();
            if (!queue.isOpen()) {
                return false;
            } else if (attempt > SPINS && Thread.currentThread().isInterrupted()) {
                throw new RdmaException(
                        RdmaException.Reason.BUSY, "interrupted while another thread had a batch on " + queue);
            } else if (staged != seen || queue.isInCall()) {
                seen = staged;
                deadline = Deadline.after(BATCH_PATIENCE);
            } else if (Deadline.nanosLeft(deadline) < 0) {
                throw new IllegalStateException(queue.owner() + " staged requests on " + queue
                        + " and has not submitted them; the thread that starts a batch must submit it");
            }
            Deadline.backOff(attempt);
        }
        return true;
    }

    /** Submits the batch of a thread that has died, if there is one. */
    static void rescue(WorkQueue queue) {
        Thread owner = queue.owner();
        if (owner != null && !owner.isAlive() && queue.tryEnter()) {
            queue.postBatch(true);
        }
    }

    /** Says whether a queue that is full or not ready takes a request. If not, it undoes {@link WorkQueue#begin}. */
    static boolean begin(WorkQueue queue) {
        boolean takes = false;
        try {
            if (queue.isOpen()) {
                checkConnected(queue);
            }
            takes = queue.mode != WorkQueue.CLOSED && queue.hasRoom();
            return takes;
        } finally {
            if (!takes) {
                queue.abandon();
            }
        }
    }

    /** A message can arrive, and be answered, before the event that the connection is made. So this asks the device. */
    private static void checkConnected(WorkQueue queue) {
        QueuePair queuePair = queue.queuePair;
        if (queuePair == null) {
            return;
        }
        QueuePairState state = QueuePairState.RESET;
        queue.beginCall();
        try {
            if (queue.mode == WorkQueue.NOT_READY) {
                state = queuePair.health.query();
                if (state == QueuePairState.ERROR) {
                    queuePair.health.checkSoon();
                } else if (QueuePairHealth.modeOf(queue, state) == WorkQueue.READY) {
                    queue.becomeReady();
                }
            }
        } finally {
            queue.endCall();
        }
        int mode = queue.mode;
        if ((mode == WorkQueue.NOT_READY && state != QueuePairState.ERROR) || mode == WorkQueue.RESETTING) {
            throw new IllegalStateException(queue + " takes no requests in the state " + state + "; connect it first");
        }
    }

    /** Fails a batch that cannot be posted in the queue's present mode. */
    static void failUnposted(WorkQueue queue) {
        int mode = queue.mode;
        if (mode == WorkQueue.CLOSED) {
            // The close may not have seen the last of these requests.
            Backlog.Settlement settlement = Backlog.Settlement.ofClosed(queue);
            queue.posted = queue.staged;
            queue.freeStaging();
            queue.poller.append(settlement);
        } else if (mode == WorkQueue.BROKEN
                && queue.queuePair != null
                && queue.retiredSoFar() < queue.posted
                && queue instanceof ReceiveQueue) {
            // The device may still have messages for earlier receives, and those must be delivered first.
            queue.posted = queue.staged;
            queue.queuePair.health.settleSoon();
        } else {
            failFrom(queue, queue.posted, mode == WorkQueue.BROKEN || queue.halted ? Status.FLUSHED : Status.CANCELLED);
        }
    }

    private static void failFrom(WorkQueue queue, long first, Status status) {
        Backlog.Settlement settlement = new Backlog.Settlement(queue, first, queue.staged, status);
        queue.markUnposted(first, status);
        queue.posted = queue.staged;
        queue.poller.append(settlement);
    }

    /** Fails what the device refused of a batch. If the fate of the rest is not certain, it fails the queue pair. */
    static void failRefused(WorkQueue queue) {
        long first = queue.posted;
        queue.posted = queue.staged;
        queue.halted = queue.queuePair != null;
        try {
            int accepted = queue.chain().accepted();
            queue.refusal = queue.chain().lastError();
            if (accepted >= 0) {
                failFrom(queue, first + accepted, Status.NOT_POSTED);
                queue.halted = !queue.ensureCompletion(first + accepted);
            }
        } finally {
            if (queue.halted && queue.queuePair != null) {
                queue.queuePair.health.failSoon(queue.refusal);
            }
        }
    }
}

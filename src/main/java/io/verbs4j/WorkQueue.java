package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Handles;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.Status;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.time.Duration;

/** What a {@link SendQueue} and a {@link ReceiveQueue} have in common. Thread-safe. */
public abstract class WorkQueue extends RequestRing {
    // This is the batch with its owner, and the gate around the native post. A thread owns the batch from its first
    // request until it submits. Staging touches only memory that the collector manages, so it needs no gate.

    /** Posting takes the fast path. */
    static final int READY = 0;

    /** The queue pair's last known state takes no requests, or is being changed. */
    static final int NOT_READY = 1;

    /** The queue pair is in the error state: requests are taken, and flushed. */
    static final int BROKEN = 2;

    static final int CLOSED = 3;

    private static final Duration BATCH_PATIENCE = Duration.ofSeconds(2);
    private static final VarHandle OWNER = Handles.field(MethodHandles.lookup(), "batchOwner", long.class);
    private static final VarHandle POSTING = Handles.field(MethodHandles.lookup(), "posting", boolean.class);
    private static final VarHandle STAGED = Handles.field(MethodHandles.lookup(), "staged", long.class);
    private static final VarHandle RETIRED = Handles.field(MethodHandles.lookup(), "retired", long.class);

    private final CompletionQueue completions;

    long idBase;
    volatile int mode = NOT_READY;

    /** Counts of requests. The batch's owner advances the first two, and the poller the third. */
    long staged;

    long posted;
    long retired;

    /** The id of the thread that owns the batch, or 0. */
    private long batchOwner;

    /** The gate. It is raised without a fence; see {@link Rendezvous}. */
    private volatile boolean posting;

    WorkQueue(Resource owner, ProtectionDomain domain, CompletionQueue completions, int depth, int maxSegments) {
        super(owner, domain, completions.poller, depth, maxSegments);
        this.completions = completions;
    }

    /** Hands the batch to the device, and returns how many requests it took, or -1. */
    abstract int post(int count);

    /** Reports the requests from {@code first} on as not posted, or gives up on all if {@code first} is -1. */
    abstract void refuse(long first);

    /** Makes up to {@code limit} callbacks for the entry at an index of the poller's batch, and returns how many. */
    abstract int complete(int number, int index, CompletionHandler handler, int limit);

    /** Makes up to {@code limit} callbacks; fewer mean that the settlement is done. */
    abstract int settle(Settlement settlement, CompletionHandler handler, int limit);

    /** Returns the most requests that can be outstanding. */
    public int depth() {
        return depth;
    }

    /** Returns the number of requests that were accepted and have not yet had their callback. */
    public int outstanding() {
        long done = (long) RETIRED.getAcquire(this);
        return (int) Math.min(depth, (long) STAGED.getAcquire(this) - done);
    }

    /** Says whether the queue takes requests at all, which tells a full queue from a closed one. */
    public boolean isOpen() {
        return mode != CLOSED;
    }

    // Staging

    /** Makes this thread the batch's owner, unless the queue is full or closed. */
    final boolean begin() {
        if (mode != READY && !takesRequests()) {
            return false;
        }
        long thread = Thread.currentThread().getId();
        if (batchOwner != thread && !OWNER.compareAndSet(this, 0L, thread) && !awaitBatch(thread)) {
            return false;
        }
        if (staged - (long) RETIRED.getAcquire(this) < depth) {
            return true;
        }
        abandon();
        return false;
    }

    private boolean takesRequests() {
        if (mode == NOT_READY && queuePair != null) {
            QueuePairState state = queuePair.health.refresh();
            if (mode == NOT_READY) {
                throw new IllegalStateException(
                        this + " takes no requests in the state " + state + "; connect it first");
            }
        }
        return mode != CLOSED;
    }

    /** Returns false if the queue is closed first. */
    private boolean awaitBatch(long thread) {
        long deadline = Deadline.after(BATCH_PATIENCE);
        long seen = (long) STAGED.getAcquire(this);
        for (int attempt = 0; !OWNER.compareAndSet(this, 0L, thread); attempt++) {
            long now = (long) STAGED.getAcquire(this);
            if (mode == CLOSED) {
                return false;
            } else if (now != seen) {
                seen = now;
                deadline = Deadline.after(BATCH_PATIENCE);
            } else if (Deadline.nanosLeft(deadline) < 0) {
                throw new IllegalStateException("thread " + OWNER.getAcquire(this) + " staged requests on " + this
                        + " and has not submitted them; the thread that starts a batch must submit it");
            }
            Deadline.backOff(attempt);
        }
        return true;
    }

    /** Undoes {@link #begin} when no request follows. */
    final void abandon() {
        if (staged == posted) {
            OWNER.setRelease(this, 0L);
        }
    }

    /** Enters a request's only buffer. Returns its flags, or -1 after undoing {@link #begin} on a closed queue. */
    final int enter(int slot, RegisteredBuffer buffer) {
        int flags = 0;
        if (buffer.postableIn != domain) {
            if (!holdOrAbandon(buffer)) {
                return -1;
            }
            flags = HOLDS;
        }
        setBuffer(slot, buffer);
        return flags;
    }

    private boolean holdOrAbandon(RegisteredBuffer buffer) {
        boolean held = false;
        try {
            held = hold(buffer);
            return held;
        } finally {
            if (!held) {
                abandon();
            }
        }
    }

    final int batchSize() {
        return (int) (staged - posted);
    }

    final void commit(int slot, long token, long details) {
        ring[2 * slot] = token;
        ring[2 * slot + 1] = details;
        STAGED.setRelease(this, staged + 1);
    }

    // Submitting

    /** Returns the size of this thread's batch. */
    final int ownBatchSize() {
        return batchOwner == Thread.currentThread().getId() ? batchSize() : 0;
    }

    /** Posts this thread's batch, and gives it up. */
    final void flush(int count) {
        try {
            int accepted = 0;
            boolean ready;
            POSTING.setOpaque(this, true);
            try {
                ready = mode == READY;
                if (ready) {
                    accepted = post(count);
                    posted = staged;
                }
            } finally {
                POSTING.setRelease(this, false);
            }
            if (accepted != count) {
                flushSlowly(count, ready, accepted);
            }
        } finally {
            posted = staged;
            OWNER.setRelease(this, 0L);
        }
    }

    /** The device's lock keeps a close out just as the gate does. */
    private void flushSlowly(int count, boolean tried, int acceptedBefore) {
        owner.context.lock.lock();
        try {
            if (mode == CLOSED) {
                // The close may not have seen the last of these.
                poller.settle(new Settlement(this, 0, staged, closedStatus(), false));
            } else if (!tried && mode == NOT_READY) {
                poller.settle(new Settlement(this, 0, staged, Status.CANCELLED, false));
            } else {
                int accepted = tried ? acceptedBefore : post(count);
                if (accepted != count) {
                    refuse(accepted < 0 ? -1 : staged - count + accepted);
                } else if (queuePair != null && mode == BROKEN) {
                    queuePair.health.flushAgain();
                }
            }
        } finally {
            owner.context.lock.unlock();
        }
    }

    /** The last resort when it is unknown what the device will complete. */
    final void giveUp(QueuePair broken) {
        broken.health.fail(refusal);
        poller.collect();
        poller.settle(new Settlement(this, 0, staged, Status.NOT_POSTED, false));
    }

    // Control calls, under the device's lock

    final void join() {
        completions.reserve(depth);
        poller.table.add(this);
    }

    /** Changes the mode, and returns once no thread is in the native post. */
    final void shut(int newMode) {
        if (mode == newMode) {
            return;
        }
        mode = newMode;
        long self = Thread.currentThread().getId();
        Rendezvous.with(() -> {
            long thread = (long) OWNER.getVolatile(this);
            return thread == 0 || thread == self;
        });
        for (int attempt = 0; posting; attempt++) {
            Deadline.backOff(attempt);
        }
    }

    /** Fails what was posted before a reset, which empties the device's queue without completions. */
    final void afterReset() {
        poller.collect();
        poller.settle(new Settlement(this, 0, posted, Status.CANCELLED, false));
    }

    /** Fails what is left after the native queue is gone. */
    final void leave() {
        completions.reserve(-depth);
        if (outstanding() == 0) {
            poller.table.remove(this);
        } else {
            poller.collect();
            poller.settle(new Settlement(this, 0, Long.MAX_VALUE, closedStatus(), true));
        }
    }

    private Status closedStatus() {
        return owner.endedException().reason() == RdmaException.Reason.DEVICE_REMOVED
                ? Status.DEVICE_REMOVED
                : Status.CANCELLED;
    }

    // Retiring, by the poller

    final long stagedSoFar() {
        return (long) STAGED.getAcquire(this);
    }

    /** Makes room before the callback, so that the handler can post at once. */
    final void retire() {
        RETIRED.setRelease(this, retired + 1);
    }

    /** Retires everything without callbacks, when the completion queue is closed first. */
    abstract void dropHolds();
}

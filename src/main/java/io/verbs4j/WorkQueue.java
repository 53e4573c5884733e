package io.verbs4j;

import io.verbs4j.model.Operation;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.Status;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What send and receive queues share: the batch and its owner, the gate around the native post, and the ring that maps a
 * request to its token and buffers.
 *
 * <p>A thread owns the batch from its first request until it submits. Staging touches only memory that the collector
 * manages, so it needs no gate. The ring has more slots than the queue is deep, so a slot stays untouched during its own
 * callback even though the handler may already post again.
 */
abstract class WorkQueue {
    /** Posting takes the fast path. */
    static final int READY = 0;

    /** The queue pair's last known state takes no requests, or is being changed. */
    static final int NOT_READY = 1;

    /** The queue pair is in the error state: requests are taken, and flushed. */
    static final int BROKEN = 2;

    static final int CLOSED = 3;

    /** A request's details: its operation, these flags, and from bit 16 a send's length or a receive's number. */
    static final int OPERATION_MASK = 0xf;

    static final int HOLDS = 0x10;
    static final int REFUSED = 0x20;
    static final int OUTSTANDING = 0x40;
    static final int VALUE_SHIFT = 16;

    private static final Operation[] OPERATIONS = Operation.values();
    private static final Duration BATCH_PATIENCE = Duration.ofSeconds(2);
    private static final VarHandle OWNER = Handles.field(MethodHandles.lookup(), "batchOwner", long.class);
    private static final VarHandle POSTING = Handles.field(MethodHandles.lookup(), "posting", boolean.class);
    private static final VarHandle STAGED = Handles.field(MethodHandles.lookup(), "staged", long.class);
    private static final VarHandle RETIRED = Handles.field(MethodHandles.lookup(), "retired", long.class);

    final Resource owner;
    final @Nullable QueuePair queuePair;
    final ProtectionDomain domain;
    final Poller poller;
    final Completion completion;
    final int depth;
    final int maxSegments;
    final int mask;

    /** Two values a slot: the token and the details. */
    final long[] ring;

    /** Each slot's first buffer. It is overwritten but not cleared, as a store of a reference is not cheap. */
    private final @Nullable RegisteredBuffer[] buffers;

    private final @Nullable RegisteredBuffer[] moreBuffers;
    private final CompletionQueue completions;

    long idBase;
    volatile int mode = NOT_READY;
    volatile String refusal = "";

    /** Counts of requests. The batch's owner advances the first two, and the poller the third. */
    long staged;

    long posted;
    long retired;

    /** The id of the thread that owns the batch, or 0. */
    private long batchOwner;

    /** The gate. It is raised without a fence; see {@link Rendezvous}. */
    private volatile boolean posting;

    WorkQueue(Resource owner, ProtectionDomain domain, CompletionQueue completions, int depth, int maxSegments) {
        this.owner = owner;
        this.domain = domain;
        this.completions = completions;
        this.depth = depth;
        this.maxSegments = maxSegments;
        queuePair = owner instanceof QueuePair pair ? pair : null;
        poller = completions.poller;
        completion = new Completion(this, poller);
        int slots = slotsFor(depth);
        mask = slots - 1;
        ring = new long[2 * slots];
        buffers = new RegisteredBuffer[slots];
        moreBuffers = new RegisteredBuffer[slots * (maxSegments - 1)];
    }

    static int slotsFor(int depth) {
        return Integer.highestOneBit(depth) * 2;
    }

    /** Hands the batch to the device, and returns how many requests it took, or -1. */
    abstract int post(int count);

    /** Reports the requests from {@code first} on as not posted, or gives up on all if {@code first} is -1. */
    abstract void refuse(long first);

    /** Makes up to {@code limit} callbacks for the entry at an index of the poller's batch, and returns how many. */
    abstract int complete(int number, int index, CompletionHandler handler, int limit);

    /** Makes up to {@code limit} callbacks; fewer mean that the settlement is done. */
    abstract int settle(Settlement settlement, CompletionHandler handler, int limit);

    abstract long requestLength(int slot);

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
        if (batchOwner != thread && !OWNER.compareAndSet(this, 0L, thread) && !awaitBatch(thread)) { return false; }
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
            if (mode == CLOSED) { return false; } else if (now != seen) {
                seen = now;
                deadline = Deadline.after(BATCH_PATIENCE);
            } else if (Deadline.nanosLeft(deadline) < 0) {
                throw new IllegalStateException("thread " + OWNER.getAcquire(this) + " staged requests on " + this
                        + " and has not submitted them; the thread that starts a batch must submit it");
            }
            Deadline.backOff(attempt); } return true; }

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
        if (buffers[slot] != buffer) {
            buffers[slot] = buffer;
        }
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

    final void enterNoBuffer(int slot) {
        buffers[slot] = null;
    }

    /** Enters one buffer of a request that {@link #enterNoBuffer} began. It will need {@link #HOLDS}. */
    final boolean enter(int slot, int part, RegisteredBuffer buffer) {
        if (!hold(buffer)) {
            return false;
        }
        if (part == 0) {
            buffers[slot] = buffer;
        } else {
            moreBuffers[slot * (maxSegments - 1) + part - 1] = buffer;
        }
        return true;
    }

    /** A close of the device takes the buffers with it, and then it is the closed queue that the caller hears of. */
    private boolean hold(RegisteredBuffer buffer) {
        if (buffer.region.domain != domain) {
            throw new IllegalArgumentException(buffer + " belongs to another protection domain than " + this);
        }
        if (buffer.hold()) {
            return true;
        }
        if (!owner.isOpen()) {
            return false;
        }
        throw buffer.notOpen();
    }

    static void checkWritable(RegisteredBuffer buffer) {
        if (!buffer.writable) {
            throw new IllegalArgumentException(buffer + " cannot take data; register it with LOCAL_WRITE");
        }
    }

    final void checkSegmentCount(int count, int most, String setting) {
        if (count > most) {
            throw new IllegalArgumentException(
                    count + " segments are too many for " + this + ", which takes " + most + "; raise " + setting);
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
        if (mode == newMode) { return; } mode = newMode; long self = Thread.currentThread().getId();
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
        return owner.interrupted().reason() == RdmaException.Reason.DEVICE_REMOVED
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

    final void succeed(int slot, CompletionHandler handler) {
        completion.slot = slot;
        long details = ring[2 * slot + 1];
        if ((details & (HOLDS | REFUSED)) == 0) {
            handler.onSuccess(completion);
        } else if ((details & REFUSED) != 0) {
            fail(slot, Status.NOT_POSTED, 0, handler);
        } else {
            try {
                handler.onSuccess(completion);
            } finally {
                releaseHolds(slot);
            }
        }
    }

    final void fail(int slot, Status reported, long vendorCode, CompletionHandler handler) {
        long details = ring[2 * slot + 1];
        completion.slot = slot;
        try {
            Status status = (details & REFUSED) != 0 ? Status.NOT_POSTED : reported;
            handler.onFailure(completion, Failure.of(this, status, vendorCode));
        } finally {
            if ((details & HOLDS) != 0) {
                releaseHolds(slot);
            }
        }
    }

    void releaseHolds(int slot) {
        RegisteredBuffer first = buffers[slot];
        if (first != null) {
            first.release();
        }
        for (int i = slot * (maxSegments - 1), end = i + maxSegments - 1; i < end; i++) {
            RegisteredBuffer buffer = moreBuffers[i];
            if (buffer == null) {
                break;
            }
            moreBuffers[i] = null;
            buffer.release();
        }
    }

    /** Retires everything without callbacks, when the completion queue is closed first. */
    abstract void dropHolds();

    /** Returns a region of the request that has been closed, if there is one. */
    final Optional<MemoryRegion> closedRegion(int slot) {
        int first = slot * (maxSegments - 1);
        return Stream.concat(Stream.of(buffers[slot]), Arrays.stream(moreBuffers, first, first + maxSegments - 1))
                .filter(Objects::nonNull)
                .map(buffer -> buffer.region)
                .filter(region -> !region.isOpen())
                .findFirst();
    }

    final long token(int slot) {
        return ring[2 * slot];
    }

    final Operation operation(int slot) {
        return OPERATIONS[(int) ring[2 * slot + 1] & OPERATION_MASK];
    }

    final @Nullable RegisteredBuffer buffer(int slot) {
        return buffers[slot];
    }

    int headerBytes() {
        return 0;
    }
}

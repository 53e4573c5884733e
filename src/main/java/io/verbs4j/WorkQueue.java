package io.verbs4j;

import io.verbs4j.internal.base.Handles;
import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.spi.Chain;
import io.verbs4j.model.Operation;
import io.verbs4j.model.QueueCounters;
import io.verbs4j.model.Status;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** What a {@link SendQueue} and a {@link ReceiveQueue} have in common. Thread-safe. */
public abstract class WorkQueue extends Gate {
    // Requests are numbered from 0, and pass three counters: staged, posted and retired. A thread owns the gate from
    // the first request of its batch until it submits, and advances the first two. The poller advances the third.
    //
    // The ring maps a request to its token and buffers. It has more slots than the queue is deep, so a slot stays
    // untouched during its own callback, even though the handler may already post again.

    /** Requests are posted. It is the only mode that is not positive, which {@link #begin} relies on. */
    static final int READY = 0;

    /** The queue pair's last known state takes no requests. */
    static final int NOT_READY = 1;

    /** The queue pair is being reset. */
    static final int RESETTING = 2;

    /** The queue pair is in the error state. Requests are accepted, and fail without being posted. */
    static final int BROKEN = 3;

    static final int CLOSED = 4;

    /** A slot's details are its operation, flags, number of buffers, and a send's length or a receive's number. */
    private static final int OPERATION_MASK = 0xf;

    /** The request keeps its buffers from being lent again. */
    static final int HOLDS = 0x10;

    /** The device reports this request by itself, and not only through a later one. */
    static final int SIGNALED = 0x20;

    /** A receive that has not been retired. */
    static final int OUTSTANDING = 0x40;

    private static final int BUFFERS_SHIFT = 8;
    private static final int ONE_BUFFER = 1 << BUFFERS_SHIFT;
    static final int VALUE_SHIFT = 20;
    private static final int MOST_BUFFERS = (1 << (VALUE_SHIFT - BUFFERS_SHIFT)) - 1;

    private static final Operation[] OPERATIONS = Operation.values();
    private static final VarHandle MODE = Handles.field(MethodHandles.lookup(), "mode", int.class);
    private static final VarHandle STAGED = Handles.field(MethodHandles.lookup(), "staged", long.class);
    private static final VarHandle RETIRED = Handles.field(MethodHandles.lookup(), "retired", long.class);

    long staged;
    long posted;
    long retired;

    // Written by the poller before it advances retired, whose release publishes them.
    private long bytes;
    private long failures;

    /** The upper half of each request's id, by which the poller finds this queue. */
    long idBase;

    volatile int mode = NOT_READY;

    /** Set while it is unknown what the device took. A later completion could be mistaken for proof, so nothing is posted. */
    volatile boolean halted;

    /** The depth, or 0 once a close is waiting for the last requests. */
    volatile int room;

    /** Only a shared receive queue changes it, in its gate and under the device's lock, and never beyond its first value. */
    int depth;

    final int mask;
    final int maxSegments;
    final ProtectionDomain domain;
    final Poller poller;

    /** Two values a slot: the token and the details. */
    final long[] ring;

    /** Each slot's first buffer. It is overwritten but not cleared, as a store of a reference is not cheap. */
    private final @Nullable RegisteredBuffer[] buffers;

    private final @Nullable RegisteredBuffer[] moreBuffers;

    final Resource owner;
    final @Nullable QueuePair queuePair;
    final CompletionQueue completions;

    /** What the device said when it last refused a batch. */
    volatile String refusal = "";

    /** The number of the first request since the last reset. */
    volatile long firstSinceReset;

    WorkQueue(Resource owner, ProtectionDomain domain, CompletionQueue completions, int depth, int maxSegments) {
        this.owner = owner;
        this.domain = domain;
        this.completions = completions;
        this.depth = depth;
        room = depth;
        this.maxSegments = Math.min(maxSegments, MOST_BUFFERS);
        poller = completions.poller;
        queuePair = owner instanceof QueuePair pair ? pair : null;
        mask = slotsFor(depth) - 1;
        ring = new long[2 * (mask + 1)];
        buffers = new RegisteredBuffer[mask + 1];
        moreBuffers = new RegisteredBuffer[(mask + 1) * (this.maxSegments - 1)];
        // This links both kinds of access now, while there is heap and stack for it.
        RETIRED.setRelease(this, (long) STAGED.getAcquire(this));
    }

    static int slotsFor(int depth) {
        return Integer.highestOneBit(depth) * 2;
    }

    abstract Chain chain();

    /** Throws unless the device can fetch pages on demand for this queue's requests. */
    abstract void checkOnDemand();

    /** Hands the batch to the device, and says whether it took all of it. */
    abstract boolean post(int count, boolean signal);

    /** Notes that the staged requests from a number on will never be posted. Must not allocate. */
    abstract void markUnposted(long from, Status status);

    /** Makes sure that the requests before a number will complete, though the rest were refused. False if it cannot. */
    abstract boolean ensureCompletion(long refused);

    /** Makes up to {@code limit} callbacks for the entry at an index of the poller's batch, and returns how many. */
    abstract int complete(int id, int index, CompletionHandler handler, int limit);

    /** Makes up to {@code limit} callbacks; fewer mean that the settlement is done. */
    abstract int settle(Backlog.Settlement settlement, CompletionHandler handler, int limit);

    /** Says whether a test holds for the slot of any outstanding request. */
    abstract boolean anyOutstanding(IntPredicate test);

    /** Returns the number of the outstanding request in a slot. */
    abstract long number(int slot);

    /** Returns the most requests that can be outstanding. */
    public int depth() {
        return depth;
    }

    /** Returns the number of requests that were accepted and have not yet had their callback. */
    public int outstanding() {
        long done = retiredSoFar();
        return (int) Math.min(depth, stagedSoFar() - done);
    }

    /** Returns the queue's totals. It never blocks, and works after the close. */
    public QueueCounters counters() {
        long done = retiredSoFar();
        return new QueueCounters(Math.max(done, stagedSoFar()), bytes, failures);
    }

    /** Says whether the queue takes requests at all, which tells a full queue from a closed one. */
    public boolean isOpen() {
        return mode != CLOSED && room > 0;
    }

    final long stagedSoFar() {
        return (long) STAGED.getAcquire(this);
    }

    final long retiredSoFar() {
        return (long) RETIRED.getAcquire(this);
    }

    /** Marks the queue as ready, unless a control call has changed its mode. */
    final void becomeReady() {
        MODE.compareAndSet(this, NOT_READY, READY);
    }

    // Staging

    /** Makes this thread the batch's owner, unless the queue is full or closed. */
    final boolean begin() {
        Headroom.requireStack();
        if (!isOwner() && !enterAsResident() && !SlowPosting.enter(this)) {
            return false;
        }
        return (-mode | (room - 1 - (staged - retiredSoFar()))) >= 0 || SlowPosting.begin(this);
    }

    final boolean hasRoom() {
        return staged - retiredSoFar() < room;
    }

    /** Undoes {@link #begin} when no request follows. */
    final void abandon() {
        if (staged == posted) {
            leave();
        }
    }

    final int batchSize() {
        return (int) (staged - posted);
    }

    /** Enters a request's only buffer. Returns its details, or -1 after undoing {@link #begin} on a closed queue. */
    final int enterBuffer(int slot, RegisteredBuffer buffer) {
        int details = ONE_BUFFER;
        if (buffer.postableIn != domain) {
            if (!holdOrAbandon(buffer)) {
                return -1;
            }
            details |= HOLDS;
        }
        if (buffers[slot] != buffer) {
            buffers[slot] = buffer;
        }
        return details;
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

    /** Holds the buffer for a request. If it is closed, throws; or returns false if the queue is closed too. */
    private boolean hold(RegisteredBuffer buffer) {
        if (buffer.region.usableIn != domain) {
            if (buffer.region.domain != domain) {
                throw new IllegalArgumentException(buffer + " belongs to another protection domain than " + this);
            }
            checkOnDemand();
        }
        if (buffer.hold()) {
            return true;
        }
        if (!owner.isOpen()) {
            return false;
        }
        throw buffer.notOpen();
    }

    /** Starts a request of any number of buffers, which {@link #addBuffer} then enters. */
    final void enterNoBuffer(int slot) {
        ring[2 * slot + 1] = HOLDS;
    }

    /** Holds one more buffer for the request being staged. False if the queue is closed. */
    final boolean addBuffer(int slot, RegisteredBuffer buffer) {
        int part = bufferCount(slot);
        if (part == 0) {
            buffers[slot] = buffer;
        } else {
            moreBuffers[slot * (maxSegments - 1) + part - 1] = buffer;
        }
        if (!hold(buffer)) {
            return false;
        }
        ring[2 * slot + 1] += ONE_BUFFER;
        return true;
    }

    static void checkWritable(RegisteredBuffer buffer) {
        if (!buffer.writable) {
            throw buffer.region.notWritable(buffer);
        }
    }

    final void checkSegmentCount(int count, String setting) {
        if (count > maxSegments) {
            throw new IllegalArgumentException(count + " segments are too many for " + this + ", which takes "
                    + maxSegments + "; raise " + setting);
        }
    }

    /** Accepts the request being staged. */
    final void commit(int slot, long token, long details) {
        ring[2 * slot + 1] = details;
        ring[2 * slot] = token;
        STAGED.setRelease(this, staged + 1);
    }

    /** Accepts the next sends in one step. They have one buffer, which they need not hold, and tokens that count up. */
    final void commitAlike(int count, long firstToken, long details, RegisteredBuffer buffer) {
        int first = (int) staged;
        for (int at = 0; at < count; at++) {
            int slot = (first + at) & mask;
            ring[2 * slot + 1] = details;
            ring[2 * slot] = firstToken + at;
            if (buffers[slot] != buffer) {
                buffers[slot] = buffer;
            }
        }
        STAGED.setRelease(this, staged + count);
    }

    /** Posts this thread's batch, and gives up the gate. If it throws before the post, the batch is still staged. */
    final int postBatch(boolean signal) {
        Headroom.requireStack();
        if (!isOwner()) {
            return 0;
        }
        int count = batchSize();
        beginCall();
        try {
            if (mode != READY || halted || count == 0) {
                SlowPosting.failUnposted(this);
            } else if (post(count, signal)) {
                posted = staged;
            } else {
                SlowPosting.failRefused(this);
            }
        } finally {
            endCall();
            abandon();
        }
        return count;
    }

    /** Frees the memory for staging. Only the gate's owner calls it, once the queue is closed. */
    void freeStaging() {
        chain().free();
    }

    // Retiring, by the owner of the poller's gate

    /** Retires a request and makes its callback. Retiring comes first, so that the handler has room to post. */
    final void succeed(int slot, long moved, CompletionHandler handler) {
        bytes += moved;
        handler.onSuccess(retire(slot));
    }

    final void fail(int slot, Failure failure, CompletionHandler handler) {
        failures++;
        Completion completion = retire(slot);
        if (queuePair != null) {
            queuePair.health.failureDelivered = true;
        }
        handler.onFailure(completion, failure);
    }

    private Completion retire(int slot) {
        if ((ring[2 * slot + 1] & HOLDS) != 0) {
            releaseHolds(slot);
        }
        Completion completion = poller.nextCompletion(slot, ring[2 * slot]);
        RETIRED.setRelease(this, retired + 1);
        return completion;
    }

    void releaseHolds(int slot) {
        ring[2 * slot + 1] &= ~HOLDS;
        for (int part = bufferCount(slot) - 1; part >= 0; part--) {
            buffer(slot, part).release();
        }
    }

    /** Lets go of the buffers of every outstanding request, once the device no longer has the queue. */
    final void releaseAllHolds() {
        anyOutstanding(slot -> {
            if ((ring[2 * slot + 1] & HOLDS) != 0) {
                releaseHolds(slot);
            }
            return false;
        });
    }

    /** Retires everything without callbacks, when the completion queue is closed first. */
    final void dropCallbacks() {
        long end = stagedSoFar();
        anyOutstanding(slot -> {
            if ((ring[2 * slot + 1] & HOLDS) != 0) {
                releaseHolds(slot);
            }
            for (int part = 0; part < bufferCount(slot); part++) {
                RegisteredBuffer buffer = buffer(slot, part);
                if (buffer.hold()) {
                    buffer.releaseWithoutCallback();
                }
            }
            ring[2 * slot + 1] = 0;
            return false;
        });
        RETIRED.setRelease(this, end);
        if (tryEnter()) {
            // A pool takes back a buffer that nothing refers to. A thread that is still staging needs its entries.
            if (staged == end) {
                Arrays.fill(buffers, null);
                Arrays.fill(moreBuffers, null);
            }
            leave();
        }
    }

    // What the ring knows of a request

    final Operation operation(int slot) {
        return OPERATIONS[(int) ring[2 * slot + 1] & OPERATION_MASK];
    }

    final int bufferCount(int slot) {
        return ((int) ring[2 * slot + 1] >>> BUFFERS_SHIFT) & MOST_BUFFERS;
    }

    @SuppressWarnings("NullAway") // a slot has as many buffers as its details say
    final RegisteredBuffer buffer(int slot, int part) {
        return part == 0 ? buffers[slot] : moreBuffers[slot * (maxSegments - 1) + part - 1];
    }

    /** Says whether a request has a buffer in a region. Any thread may ask, though the slot may then be reused. */
    final boolean names(int slot, MemoryRegion region) {
        for (int part = bufferCount(slot) - 1; part >= 0; part--) {
            RegisteredBuffer buffer = buffer(slot, part);
            if (buffer != null && buffer.region == region) {
                return true;
            }
        }
        return false;
    }
}

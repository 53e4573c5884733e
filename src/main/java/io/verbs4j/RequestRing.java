package io.verbs4j;

import io.verbs4j.model.Operation;
import io.verbs4j.model.Status;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Maps a queue's requests to their tokens and buffers, holds those buffers, and makes the callbacks. The ring has more
 * slots than the queue is deep, so a slot stays untouched during its own callback even though the handler may already
 * post again.
 */
abstract class RequestRing {
    /** A request's details: its operation, these flags, and from bit 16 a send's length or a receive's number. */
    static final int OPERATION_MASK = 0xf;

    static final int HOLDS = 0x10;
    static final int REFUSED = 0x20;
    static final int OUTSTANDING = 0x40;
    static final int VALUE_SHIFT = 16;

    private static final Operation[] OPERATIONS = Operation.values();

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

    volatile String refusal = "";

    RequestRing(Resource owner, ProtectionDomain domain, Poller poller, int depth, int maxSegments) {
        this.owner = owner;
        this.domain = domain;
        this.poller = poller;
        this.depth = depth;
        this.maxSegments = maxSegments;
        queuePair = owner instanceof QueuePair pair ? pair : null;
        completion = new Completion(this, poller);
        int slots = slotsFor(depth);
        mask = slots - 1;
        ring = new long[2 * slots];
        buffers = new RegisteredBuffer[slots];
        moreBuffers = new RegisteredBuffer[slots * (maxSegments - 1)];
    }

    final void setBuffer(int slot, RegisteredBuffer buffer) {
        if (buffers[slot] != buffer) {
            buffers[slot] = buffer;
        }
    }

    static int slotsFor(int depth) {
        return Integer.highestOneBit(depth) * 2;
    }

    abstract long requestLength(int slot);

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
    final boolean hold(RegisteredBuffer buffer) {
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

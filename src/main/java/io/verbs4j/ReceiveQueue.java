package io.verbs4j;

import io.verbs4j.internal.spi.Chain;
import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.internal.spi.OnDemandUse;
import io.verbs4j.internal.spi.ReceiveChain;
import io.verbs4j.model.Operation;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.Status;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Buffers that wait for messages: the receiving half of a queue pair ({@code ibv_post_recv}), or a shared receive queue
 * ({@code ibv_post_srq_recv}). Stage receives, then {@link #submit()} them in one native call. Neither allocates.
 *
 * <p>Each staging method returns true if it accepted the receive, which then gets exactly one callback with its token. It
 * returns false, and holds nothing, if the queue is full or closed. Misuse throws. A datagram's 40-byte header goes to
 * memory of the library, so a buffer needs room for the payload only.
 *
 * <p>Thread-safe, one batch at a time, as a {@link SendQueue} is. The queue is closed with its owner.
 */
public final class ReceiveQueue extends WorkQueue {
    @SuppressWarnings("EnumOrdinal") // only ever an index into values()
    private static final int RECEIVE = Operation.RECEIVE.ordinal() | OUTSTANDING;

    private static final long MAX_LENGTH = Integer.MAX_VALUE - DatagramHeaders.BYTES;

    final @Nullable DatagramHeaders headers;

    private final ReceiveChain chain;
    private final int firstPart;

    /** The slot for each request number. A shared queue completes out of order, and returns its slots so. */
    private final int[] slots;

    ReceiveQueue(
            Resource owner,
            ProtectionDomain domain,
            CompletionQueue completions,
            ReceiveChain chain,
            int depth,
            int segments,
            @Nullable DatagramHeaders headers) {
        super(owner, domain, completions, depth, segments);
        this.chain = chain;
        this.headers = headers;
        firstPart = headers == null ? 0 : 1;
        slots = IntStream.rangeClosed(0, mask).toArray();
    }

    /** Stages a receive into a whole buffer. */
    public boolean receive(long token, RegisteredBuffer target) {
        return receive(token, target, 0, target.length);
    }

    /** Stages a receive into a range. A longer message fails, and breaks the connection. */
    public boolean receive(long token, RegisteredBuffer target, long offset, long length) {
        checkRange(target, offset, length);
        if (!begin()) {
            return false;
        }
        int slot = slots[(int) staged & mask];
        int details = enterBuffer(slot, target);
        if (details < 0) {
            return false;
        }
        chain.segment(batchSize(), firstPart, target.address + offset, (int) length, target.localKey);
        return commit(slot, token, details, length == 0 ? 0 : 1);
    }

    /** Stages a receive that scatters. With no segments it can take only an empty message, or a write's immediate. */
    public boolean receive(long token, Segments targets) {
        int count = targets.count();
        checkSegmentCount(count, queuePair == null ? "segments" : "receiveSegments");
        if (!begin()) {
            return false;
        }
        int slot = slots[(int) staged & mask];
        boolean accepted = false;
        enterNoBuffer(slot);
        try {
            for (int part = 0; part < count; part++) {
                RegisteredBuffer buffer = targets.buffer(part);
                long offset = targets.offset(part);
                long length = targets.length(part);
                checkRange(buffer, offset, length);
                if (!addBuffer(slot, buffer)) {
                    return false;
                }
                chain.segment(batchSize(), firstPart + part, buffer.address + offset, (int) length, buffer.localKey);
            }
            accepted = commit(slot, token, (int) ring[2 * slot + 1], count);
            return true;
        } finally {
            if (!accepted) {
                releaseHolds(slot);
                abandon();
            }
        }
    }

    private static void checkRange(RegisteredBuffer target, long offset, long length) {
        target.checkRange(offset, length);
        checkWritable(target);
        if (length > MAX_LENGTH) {
            throw new IllegalArgumentException("a receive can take " + MAX_LENGTH + " bytes, not " + length);
        }
    }

    private boolean commit(int slot, long token, int details, int segments) {
        if (headers != null) {
            headers.stage(chain, batchSize(), slot);
        }
        chain.receive(batchSize(), idBase | Integer.toUnsignedLong(id(staged, slot)), firstPart + segments);
        commit(slot, token, RECEIVE | details | (staged << VALUE_SHIFT));
        return true;
    }

    /** An id holds the slot and some of the number, so that a late entry is not taken for the slot's next receive. */
    private int id(long number, int slot) {
        return (int) number * (mask + 1) + slot;
    }

    /**
     * Posts what this thread has staged.
     *
     * @return the number of receives in the batch
     */
    public int submit() {
        return postBatch(true);
    }

    @Override
    void checkOnDemand() {
        if (queuePair != null) {
            owner.context.requireOnDemand(queuePair.type(), OnDemandUse.RECEIVES);
        } else {
            owner.context.requireOnDemand(
                    headers != null ? QueuePairType.UD : QueuePairType.RC, OnDemandUse.SHARED_RECEIVES);
        }
    }

    @Override
    Chain chain() {
        return chain;
    }

    @Override
    boolean post(int count, boolean signal) {
        return chain.post(count);
    }

    /** Each receive has an entry of its own, so none can be mistaken for posted, and none depends on a later one. */
    @Override
    void markUnposted(long from, Status status) {}

    @Override
    boolean ensureCompletion(long refused) {
        return true;
    }

    @Override
    int complete(int id, int index, CompletionHandler handler, int limit) {
        int slot = id & mask;
        if (stagedSoFar() == retired || !isOutstanding(slot) || id(number(slot), slot) != id) {
            poller.entryDone();
            return 0;
        }
        CompletionBatch batch = poller.batch;
        Failure failure =
                batch.succeeded(index) ? null : Failure.of(this, slot, batch.status(index), batch.vendorCode(index));
        poller.entryDone();
        giveBack(slot);
        if (failure == null) {
            poller.received = true;
            succeed(slot, Integer.toUnsignedLong(batch.length(index)) - headerBytes(), handler);
        } else {
            fail(slot, failure, handler);
        }
        return 1;
    }

    private boolean isOutstanding(int slot) {
        return (ring[2 * slot + 1] & OUTSTANDING) != 0;
    }

    /** Frees the slot of the receive that retires next. */
    private void giveBack(int slot) {
        ring[2 * slot + 1] &= ~OUTSTANDING;
        slots[(int) retired & mask] = slot;
    }

    /** Goes once round the ring from the oldest receive, which is their order unless the queue is shared. */
    @Override
    int settle(Backlog.Settlement settlement, CompletionHandler handler, int limit) {
        if (settlement.slot < 0) {
            settlement.slot = oldestSlot(settlement);
            settlement.slotsLeft = mask + 1;
        }
        long end = stagedSoFar();
        int delivered = 0;
        while (settlement.slotsLeft > 0 && retired < end && delivered < limit && !poller.stopped) {
            int slot = settlement.slot;
            boolean due = isOutstanding(slot) && number(slot) < end && settlement.covers(number(slot));
            Failure failure = due ? Failure.of(this, slot, settlement.status, 0) : null;
            settlement.slot = (slot + 1) & mask;
            settlement.slotsLeft--;
            if (failure != null) {
                delivered++;
                giveBack(slot);
                fail(slot, failure, handler);
            }
        }
        return delivered;
    }

    private int oldestSlot(Backlog.Settlement settlement) {
        int oldest = 0;
        long lowest = Long.MAX_VALUE;
        for (int slot = 0; slot <= mask; slot++) {
            if (isOutstanding(slot) && settlement.covers(number(slot)) && number(slot) < lowest) {
                oldest = slot;
                lowest = number(slot);
            }
        }
        return oldest;
    }

    @Override
    boolean anyOutstanding(IntPredicate test) {
        long end = stagedSoFar();
        if (end > retiredSoFar()) {
            for (int slot = 0; slot <= mask; slot++) {
                if (isOutstanding(slot) && number(slot) < end && test.test(slot)) {
                    return true;
                }
            }
        }
        return false;
    }

    @Override
    long number(int slot) {
        return ring[2 * slot + 1] >>> VALUE_SHIFT;
    }

    int headerBytes() {
        return firstPart * DatagramHeaders.BYTES;
    }

    @Override
    public String toString() {
        return queuePair == null ? owner.toString() : "the receive queue of " + owner;
    }
}

package io.verbs4j;

import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.internal.spi.ReceiveChain;
import io.verbs4j.model.Operation;
import io.verbs4j.model.Status;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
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

    /** What is left of the settlement that the poller is working on. */
    private final Queue<Integer> unsettled = new ArrayDeque<>(1);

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
        int holds = enter(slot, target);
        if (holds < 0) {
            return false;
        }
        chain.segment(batchSize(), firstPart, target.address + offset, (int) length, target.localKey);
        return commit(slot, token, holds, length == 0 ? 0 : 1);
    }

    /** Stages a receive that scatters. With no segments it can take only an empty message, or a write's immediate. */
    public boolean receive(long token, Segments targets) {
        int count = targets.count();
        checkSegmentCount(count, maxSegments, queuePair == null ? "segments" : "receiveSegments");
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
                if (!enter(slot, part, buffer)) {
                    return false;
                }
                chain.segment(batchSize(), firstPart + part, buffer.address + offset, (int) length, buffer.localKey);
            }
            accepted = commit(slot, token, HOLDS, count);
            return true;
        } finally {
            if (!accepted) {
                releaseHolds(slot);
                abandon();
            }
        }
    }

    private static void checkRange(RegisteredBuffer target, long offset, long length) {
        Objects.checkFromIndexSize(offset, length, target.length);
        checkWritable(target);
        if (length > MAX_LENGTH) {
            throw new IllegalArgumentException("a receive can take " + MAX_LENGTH + " bytes, not " + length);
        }
    }

    private boolean commit(int slot, long token, int holds, int segments) {
        if (headers != null) {
            headers.stage(chain, batchSize(), slot);
        }
        chain.receive(batchSize(), idBase | slot, firstPart + segments);
        commit(slot, token, RECEIVE | holds | (staged << VALUE_SHIFT));
        return true;
    }

    /**
     * Posts what this thread has staged.
     *
     * @return the number of receives in the batch
     */
    public int submit() {
        int count = ownBatchSize();
        if (count > 0) {
            flush(count);
        }
        return count;
    }

    @Override
    int post(int count) {
        return chain.post(count);
    }

    @Override
    void refuse(long first) {
        refusal = chain.lastError();
        if (first < 0 && queuePair != null) {
            giveUp(queuePair);
        } else if (first >= 0) {
            poller.settle(new Settlement(this, first, staged, Status.NOT_POSTED, false));
        }
    }

    @Override
    int complete(int slot, int index, CompletionHandler handler, int limit) {
        poller.entryDone();
        if (stagedSoFar() == retired || (slot & ~mask) != 0 || (ring[2 * slot + 1] & OUTSTANDING) == 0) {
            return 0;
        }
        CompletionBatch batch = poller.batch;
        retire(slot, index, batch.succeeded(index));
        if (completion.received) {
            succeed(slot, handler);
        } else {
            fail(slot, batch.status(index), batch.vendorCode(index), handler);
        }
        return 1;
    }

    private void retire(int slot, int index, boolean received) {
        completion.index = index;
        completion.received = received;
        ring[2 * slot + 1] &= ~OUTSTANDING;
        slots[(int) retired & mask] = slot;
        retire();
    }

    @Override
    int settle(Settlement settlement, CompletionHandler handler, int limit) {
        int delivered = 0;
        while (delivered < limit && !poller.stopped) {
            if (unsettled.isEmpty() && !unsettled.addAll(outstandingSlots(settlement.from(), settlement.to()))) {
                break;
            }
            int slot = unsettled.remove();
            retire(slot, -1, false);
            delivered++;
            fail(slot, settlement.status(), 0, handler);
        }
        return delivered;
    }

    /** Returns the slots of the outstanding receives with numbers in a range, oldest first. */
    private List<Integer> outstandingSlots(long from, long to) {
        long end = Math.min(to, stagedSoFar());
        return IntStream.rangeClosed(0, mask)
                .filter(slot -> (ring[2 * slot + 1] & OUTSTANDING) != 0 && number(slot) >= from && number(slot) < end)
                .boxed()
                .sorted(Comparator.comparingLong(this::number))
                .toList();
    }

    private long number(int slot) {
        return ring[2 * slot + 1] >>> VALUE_SHIFT;
    }

    @Override
    void dropHolds() {
        for (int slot : outstandingSlots(0, Long.MAX_VALUE)) {
            retire(slot, -1, false);
            if ((ring[2 * slot + 1] & HOLDS) != 0) {
                releaseHolds(slot);
            }
        }
    }

    @Override
    long requestLength(int slot) {
        return 0;
    }

    @Override
    int headerBytes() {
        return firstPart * DatagramHeaders.BYTES;
    }

    @Override
    public String toString() {
        return queuePair == null ? owner.toString() : "the receive queue of " + owner;
    }
}

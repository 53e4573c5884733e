package io.verbs4j;

import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Operation;
import io.verbs4j.model.QueuePairType;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The engine of a send queue: signalling, and requests that retire in order, many to one completion. */
abstract class SendRing extends WorkQueue {
    final SendChain chain;
    final int maxInline;

    private final QueuePair pair;
    private final @Nullable AddressHandle[] destinations;

    /** Inline data is copied here when it is staged, so the device's own copy never reads memory that has gone. */
    private final ByteBuffer inlineBytes;

    private final long inlineAddress;
    private long lastSignaled;

    SendRing(QueuePair pair, CompletionQueue completions, QueuePairShape shape) {
        super(pair, pair.domain(), completions, shape.sendDepth(), shape.sendSegments());
        this.pair = pair;
        chain = pair.pair.newSendChain();
        maxInline = shape.maxInline();
        destinations = new AddressHandle[shape.type() == QueuePairType.UD ? mask + 1 : 0];
        NativeBlock block = new NativeBlock((long) depth * maxInline);
        inlineBytes = block.bytes();
        inlineAddress = block.address();
    }

    /** Returns the slot of the request that is being staged. */
    final int slot() {
        return (int) staged & mask;
    }

    final long id() {
        return idBase | Integer.toUnsignedLong((int) staged);
    }

    @SuppressWarnings("EnumOrdinal") // only ever an index into values()
    final boolean commit(long token, Operation operation, int flags, long length) {
        commit(slot(), token, operation.ordinal() | flags | (length << VALUE_SHIFT));
        return true;
    }

    /** Appends to the inline data of the request being staged, which then has one segment. */
    final void copyInline(RegisteredBuffer source, long offset, int copied, int length) {
        int at = batchSize() * maxInline;
        source.copyTo(offset, inlineBytes, at + copied, length);
        chain.segment(batchSize(), 0, inlineAddress + at, copied + length, source.localKey);
    }

    /** Holds the address of the datagram being staged. False if the queue is closed. */
    final boolean enter(AddressHandle destination) {
        if (destination.domain != domain) {
            throw new IllegalArgumentException(destination + " belongs to another protection domain than " + this);
        }
        if (destination.hold()) {
            destinations[slot()] = destination;
            return true;
        }
        if (owner.isOpen()) {
            throw destination.notOpen();
        }
        return false;
    }

    /** Signals in any case at half the depth: a slot is freed only by a completion, so the queue would stay full. */
    final int submit(boolean signal) {
        int count = ownBatchSize();
        if (count > 0) {
            if (signal || 2 * (staged - lastSignaled) >= depth) {
                chain.signal(count - 1);
                lastSignaled = staged;
            }
            flush(count);
        }
        return count;
    }

    @Override
    final int post(int count) {
        return chain.post(count);
    }

    /**
     * The signaled request was not posted, so nothing would retire the earlier ones. An empty write, which needs no key
     * and changes nothing, takes its place.
     */
    @Override
    final void refuse(long first) {
        refusal = chain.lastError();
        if (first >= 0) {
            for (long number = first; number < staged; number++) {
                ring[2 * ((int) number & mask) + 1] |= REFUSED;
            }
            if (pair.type() != QueuePairType.UD) {
                chain.write(0, idBase | Integer.toUnsignedLong((int) staged - 1), 0, 0, 0, 0, 0);
                chain.signal(0);
                lastSignaled = staged;
                if (chain.post(1) == 1) {
                    return;
                }
            }
        }
        giveUp(pair);
    }

    @Override
    final int complete(int number, int index, CompletionHandler handler, int limit) {
        int earlier = number - (int) retired;
        if (earlier < 0 || earlier >= stagedSoFar() - retired) {
            poller.entryDone();
            return 0;
        }
        int delivered = 0;
        while (delivered < earlier) {
            succeed(retireNext(), handler);
            if (++delivered == limit || poller.stopped) {
                return delivered;
            }
        }
        poller.entryDone();
        CompletionBatch batch = poller.batch;
        if (batch.succeeded(index)) {
            succeed(retireNext(), handler);
        } else {
            fail(retireNext(), batch.status(index), batch.vendorCode(index), handler);
        }
        return delivered + 1;
    }

    private int retireNext() {
        int slot = (int) retired & mask;
        retire();
        return slot;
    }

    @Override
    final int settle(Settlement settlement, CompletionHandler handler, int limit) {
        int delivered = 0;
        while (retired < Math.min(settlement.to(), stagedSoFar()) && delivered < limit && !poller.stopped) {
            delivered++;
            fail(retireNext(), settlement.status(), 0, handler);
        }
        return delivered;
    }

    @Override
    final void dropHolds() {
        while (retired < stagedSoFar()) {
            int slot = retireNext();
            if ((ring[2 * slot + 1] & HOLDS) != 0) {
                releaseHolds(slot);
            }
        }
    }

    @Override
    final void releaseHolds(int slot) {
        super.releaseHolds(slot);
        AddressHandle destination = destinations.length == 0 ? null : destinations[slot];
        if (destination != null) {
            destinations[slot] = null;
            destination.letGo();
        }
    }

    @Override
    final long requestLength(int slot) {
        return ring[2 * slot + 1] >>> VALUE_SHIFT;
    }
}

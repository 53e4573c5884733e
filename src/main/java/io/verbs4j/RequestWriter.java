package io.verbs4j;

import io.verbs4j.internal.rules.SendRules;
import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Operation;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RemoteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Stages a {@link SendRequest}, with all its options, on one send queue. */
final class RequestWriter {
    private final SendQueue queue;
    private final SendRules rules;
    private final SendChain chain;

    /** The address that each datagram in the ring holds. */
    private final @Nullable AddressHandle[] destinations;

    RequestWriter(SendQueue queue, QueuePairType type) {
        this.queue = queue;
        rules = queue.rules;
        chain = queue.chain;
        destinations = new AddressHandle[type == QueuePairType.UD ? queue.mask + 1 : 0];
    }

    /** Each field of the request is read once, so that another thread that changes it cannot get past a check. */
    boolean stage(long token, SendRequest request) {
        request.used = true;
        Operation operation = request.operation;
        int flags = request.flags;
        int count = request.segments.count();
        AddressHandle destination = request.destination;
        rules.checkFlags(operation, flags);
        if (operation == Operation.SEND || destination != null) {
            rules.checkSend(destination != null);
        }
        queue.checkSegmentCount(count, "sendSegments");
        if (!queue.begin()) {
            return false;
        }
        int slot = queue.slot();
        boolean accepted = false;
        queue.enterNoBuffer(slot);
        try {
            long length = gather(request.segments, count, operation, (flags & SendChain.INLINE) != 0);
            if (length >= 0 && (destination == null || hold(slot, destination))) {
                int details = (int) queue.ring[2 * slot + 1];
                boolean fetches = describe(request, operation, flags, count, length, destination);
                details |= request.signaled ? queue.signal() : fetches ? queue.signalUnlessOrdered() : 0;
                accepted = queue.commit(
                        token, operation, details, operation == Operation.ATOMIC_WRITE ? Long.BYTES : length);
            }
            return accepted;
        } finally {
            if (!accepted) {
                queue.releaseHolds(slot);
                queue.abandon();
            }
        }
    }

    boolean atomicWrite(long token, RemoteBuffer target, long offset, long value) {
        long address = rules.checkAtomicWrite(target, offset, 0);
        if (!queue.begin()) {
            return false;
        }
        chain.atomicWrite(queue.batchSize(), queue.id(), 0, address, target.key(), value);
        return queue.commit(token, Operation.ATOMIC_WRITE, queue.signalUnlessOrdered(), Long.BYTES);
    }

    /** Returns the total length, or -1 if the queue is closed. */
    private long gather(Segments segments, int count, Operation operation, boolean inline) {
        long total = 0;
        for (int part = 0; part < count; part++) {
            RegisteredBuffer buffer = segments.buffer(part);
            long length = segments.length(part);
            long offset = buffer.checkRange(segments.offset(part), length);
            rules.checkLength(total + length);
            if (operation != Operation.SEND && operation != Operation.WRITE && operation != Operation.ATOMIC_WRITE) {
                WorkQueue.checkWritable(buffer);
            }
            if (operation == Operation.READ) {
                rules.checkReadTarget(buffer.region.access());
            }
            if (!queue.addBuffer(queue.slot(), buffer)) {
                return -1;
            }
            if (inline) {
                rules.checkInline(total + length);
                if (buffer.deviceOnly) {
                    throw new IllegalArgumentException(
                            "only the device can reach " + buffer + ", so it cannot go inline");
                }
                if (!queue.copyInline(buffer, offset, (int) total, (int) length)) {
                    return -1;
                }
            } else {
                chain.segment(queue.batchSize(), part, buffer.address + offset, (int) length, buffer.localKey);
            }
            total += length;
        }
        return total;
    }

    /** Writes all of the request but its segments, and says whether the peer must answer it. */
    private boolean describe(
            SendRequest request, Operation operation, int flags, int count, long length, @Nullable AddressHandle to) {
        int index = queue.batchSize();
        long id = queue.id();
        int segments = (flags & SendChain.INLINE) != 0 ? Math.min(count, 1) : count;
        if (operation == Operation.SEND) {
            chain.send(index, id, segments, flags, request.extra);
            if (to != null) {
                chain.destination(index, to.handle, to.peerNumber, to.queueKey);
            }
            return false;
        }
        RemoteBuffer remote = Objects.requireNonNull(request.remote);
        long offset = request.remoteOffset;
        if (operation == Operation.WRITE) {
            long address = rules.checkWrite(remote, offset, length);
            chain.write(index, id, segments, flags, request.extra, address, remote.key());
            return false;
        }
        if (operation == Operation.READ) {
            long address = rules.checkRead(remote, offset, length, count);
            chain.read(index, id, count > 0 ? count : queue.segmentsOfEmptyRead(), flags, address, remote.key());
            return true;
        }
        if (operation == Operation.ATOMIC_WRITE) {
            long address = rules.checkAtomicWrite(remote, offset, count);
            chain.atomicWrite(index, id, flags, address, remote.key(), request.operand);
            return true;
        }
        long address = rules.checkAtomic(operation, remote, offset, count == 1 ? length : 0);
        if (operation == Operation.FETCH_AND_ADD) {
            chain.fetchAndAdd(index, id, flags, address, remote.key(), request.operand);
        } else {
            chain.compareAndSwap(index, id, flags, address, remote.key(), request.operand, request.replacement);
        }
        return true;
    }

    /** Holds the address of the datagram being staged. False if the queue is closed. */
    private boolean hold(int slot, AddressHandle destination) {
        if (destination.domain != queue.domain) {
            throw new IllegalArgumentException(destination + " belongs to another protection domain than " + queue);
        }
        if (destination.hold()) {
            destinations[slot] = destination;
            return true;
        }
        if (queue.owner.isOpen()) {
            throw destination.notOpen();
        }
        return false;
    }

    void releaseDestination(int slot) {
        AddressHandle destination = destinations.length == 0 ? null : destinations[slot];
        if (destination != null) {
            destinations[slot] = null;
            destination.letGo();
        }
    }
}

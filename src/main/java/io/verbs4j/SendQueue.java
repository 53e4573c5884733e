package io.verbs4j;

import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Access;
import io.verbs4j.model.Operation;
import io.verbs4j.model.RemoteBuffer;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The sending half of a queue pair ({@code ibv_post_send}). Stage requests, then {@link #submit()} them in one native
 * call. Neither allocates.
 *
 * <p>Each staging method returns true if it accepted the request, which then gets exactly one callback with its token, in
 * order. It returns false, and holds nothing, if the queue is full or closed. Misuse throws. Fill a buffer before you
 * stage it, and leave it alone until the callback.
 *
 * <p>Thread-safe, one batch at a time. The thread that stages a request must submit it, in a {@code finally} if it
 * may throw, and before it polls for room. Until then other threads wait, and they throw if the batch stands still for
 * two seconds. The queue is closed with its queue pair.
 */
public final class SendQueue extends SendRing {
    private final SendRules rules;

    /** The rules' longest messages, copied here to spare each request a cache line. */
    private final int longestSend;

    private final int longestWrite;
    private final int longestRead;

    SendQueue(QueuePair queuePair, CompletionQueue completions, QueuePairSettings settings) {
        super(queuePair, completions, settings.shape());
        rules = new SendRules(queuePair, settings);
        longestSend = rules.longest(Operation.SEND);
        longestWrite = rules.longest(Operation.WRITE);
        longestRead = rules.longest(Operation.READ);
    }

    /** Stages a send of a whole buffer. */
    public boolean send(long token, RegisteredBuffer source) {
        return send(token, source, 0, source.length);
    }

    /** Stages a send. It goes inline if it fits the queue pair's {@code maxInline}. */
    public boolean send(long token, RegisteredBuffer source, long offset, long length) {
        if ((slack(offset, length, source.length) | (longestSend - length)) < 0) {
            rules.checkSend(false);
            checkLocal(source, offset, length);
        }
        boolean inline = length <= maxInline && length > 0;
        int holds = begin(source, offset, length, inline);
        if (holds < 0) {
            return false;
        }
        chain.send(batchSize(), id(), Long.signum(length), inline ? SendChain.INLINE : 0, 0);
        return commit(token, Operation.SEND, holds, length);
    }

    /** Stages an RDMA write to a peer's memory. It goes inline if it fits the queue pair's {@code maxInline}. */
    public boolean write(
            long token, RegisteredBuffer source, long offset, long length, RemoteBuffer target, long targetOffset) {
        long slack = slack(offset, length, source.length) | slack(targetOffset, length, target.length());
        if ((slack | (longestWrite - length)) < 0 || !target.allows(Access.REMOTE_WRITE)) {
            rules.checkWrite(target, targetOffset, length);
            checkLocal(source, offset, length);
        }
        long address = target.address() + targetOffset;
        boolean inline = length <= maxInline && length > 0;
        int holds = begin(source, offset, length, inline);
        if (holds < 0) {
            return false;
        }
        chain.write(batchSize(), id(), Long.signum(length), inline ? SendChain.INLINE : 0, 0, address, target.key());
        return commit(token, Operation.WRITE, holds, length);
    }

    /** Stages an RDMA read from a peer's memory. */
    public boolean read(
            long token, RegisteredBuffer target, long offset, long length, RemoteBuffer source, long sourceOffset) {
        long slack = slack(offset, length, target.length) | slack(sourceOffset, length, source.length());
        if ((slack | (longestRead - length)) < 0 || !source.allows(Access.REMOTE_READ)) {
            rules.checkRead(source, sourceOffset, length);
            checkLocal(target, offset, length);
        }
        checkWritable(target);
        long address = source.address() + sourceOffset;
        int holds = begin(target, offset, length, false);
        if (holds < 0) {
            return false;
        }
        chain.read(batchSize(), id(), Long.signum(length), 0, address, source.key());
        return commit(token, Operation.READ, holds, length);
    }

    /** Stages an atomic compare-and-swap of 8 aligned bytes. The value that was there arrives in {@code result}. */
    public boolean compareAndSwap(
            long token,
            RegisteredBuffer result,
            long offset,
            RemoteBuffer target,
            long targetOffset,
            long expected,
            long newValue) {
        long address = rules.checkAtomic(Operation.COMPARE_AND_SWAP, target, targetOffset, Long.BYTES);
        checkLocal(result, offset, Long.BYTES);
        checkWritable(result);
        int holds = begin(result, offset, Long.BYTES, false);
        if (holds < 0) {
            return false;
        }
        chain.compareAndSwap(batchSize(), id(), 0, address, target.key(), expected, newValue);
        return commit(token, Operation.COMPARE_AND_SWAP, holds, Long.BYTES);
    }

    /** Stages an atomic addition to 8 aligned bytes. The value that was there arrives in {@code result}. */
    public boolean fetchAndAdd(
            long token, RegisteredBuffer result, long offset, RemoteBuffer target, long targetOffset, long addend) {
        long address = rules.checkAtomic(Operation.FETCH_AND_ADD, target, targetOffset, Long.BYTES);
        checkLocal(result, offset, Long.BYTES);
        checkWritable(result);
        int holds = begin(result, offset, Long.BYTES, false);
        if (holds < 0) {
            return false;
        }
        chain.fetchAndAdd(batchSize(), id(), 0, address, target.key(), addend);
        return commit(token, Operation.FETCH_AND_ADD, holds, Long.BYTES);
    }

    /**
     * Returns a negative number unless a range lies within a size. Joined into one branch, a request's checks leave its
     * method small enough for the compiler to inline; only a request that fails is checked rule by rule, for the message.
     */
    private static long slack(long offset, long length, long size) {
        return offset | length | (size - length) | (size - length - offset);
    }

    private void checkLocal(RegisteredBuffer buffer, long offset, long length) {
        Objects.checkFromIndexSize(offset, length, buffer.length);
        rules.checkLength(length);
    }

    /** Begins a request of one segment. Returns its flags for the ring, or -1 if the queue is full or closed. */
    private int begin(RegisteredBuffer buffer, long offset, long length, boolean inline) {
        int holds = begin() ? enter(slot(), buffer) : -1;
        if (holds >= 0) {
            if (inline) {
                copyInlineOrUndo(buffer, offset, (int) length, holds);
            } else {
                chain.segment(batchSize(), 0, buffer.address + offset, (int) length, buffer.localKey);
            }
        }
        return holds;
    }

    /** The copy throws if a caller's own buffer has been freed by its arena. */
    private void copyInlineOrUndo(RegisteredBuffer buffer, long offset, int length, int holds) {
        try {
            copyInline(buffer, offset, 0, length);
        } catch (RuntimeException e) {
            undo(holds != 0);
            throw e;
        }
    }

    private void undo(boolean holds) {
        if (holds) {
            releaseHolds(slot());
        }
        abandon();
    }

    /** Stages a request with any options: several segments, immediate data, a UD address, flags. */
    public boolean stage(long token, SendRequest request) {
        Operation operation = request.operation;
        int flags = request.flags;
        int count = request.segments.count();
        AddressHandle destination = request.destination;
        rules.checkFlags(operation, flags);
        if (operation == Operation.SEND || destination != null) {
            rules.checkSend(destination != null);
        }
        checkSegmentCount(count, maxSegments, "sendSegments");
        if (!begin()) {
            return false;
        }
        boolean accepted = false;
        enterNoBuffer(slot());
        try {
            long length = gather(request.segments, count, operation, (flags & SendChain.INLINE) != 0);
            if (length >= 0 && (destination == null || enter(destination))) {
                describe(request, operation, flags, count, length, destination);
                accepted = commit(token, operation, HOLDS, length);
            }
            return accepted;
        } finally {
            if (!accepted) {
                undo(true);
            }
        }
    }

    /** Returns the total length, or -1 if the queue is closed. */
    private long gather(Segments segments, int count, Operation operation, boolean inline) {
        long total = 0;
        for (int part = 0; part < count; part++) {
            RegisteredBuffer buffer = segments.buffer(part);
            long length = segments.length(part);
            long offset = Objects.checkFromIndexSize(segments.offset(part), length, buffer.length);
            rules.checkLength(total + length);
            if (operation != Operation.SEND && operation != Operation.WRITE) {
                checkWritable(buffer);
            }
            if (!enter(slot(), part, buffer)) {
                return -1;
            }
            if (inline) {
                rules.checkInline(total + length);
                copyInline(buffer, offset, (int) total, (int) length);
            } else {
                chain.segment(batchSize(), part, buffer.address + offset, (int) length, buffer.localKey);
            }
            total += length;
        }
        return total;
    }

    private void describe(
            SendRequest request, Operation operation, int flags, int count, long length, @Nullable AddressHandle to) {
        int index = batchSize();
        int segments = (flags & SendChain.INLINE) != 0 ? Math.min(count, 1) : count;
        if (operation == Operation.SEND) {
            chain.send(index, id(), segments, flags, request.extra);
            if (to != null) {
                chain.destination(index, to.handle, to.peerNumber, to.queueKey);
            }
        } else {
            RemoteBuffer remote = Objects.requireNonNull(request.remote);
            long offset = request.remoteOffset;
            if (operation == Operation.WRITE) {
                long address = rules.checkWrite(remote, offset, length);
                chain.write(index, id(), segments, flags, request.extra, address, remote.key());
            } else if (operation == Operation.READ) {
                chain.read(index, id(), segments, flags, rules.checkRead(remote, offset, length), remote.key());
            } else {
                long address = rules.checkAtomic(operation, remote, offset, count == 1 ? length : 0);
                if (operation == Operation.FETCH_AND_ADD) {
                    chain.fetchAndAdd(index, id(), flags, address, remote.key(), request.operand);
                } else {
                    chain.compareAndSwap(
                            index, id(), flags, address, remote.key(), request.operand, request.replacement);
                }
            }
        }
        if (request.signaled) {
            chain.signal(index);
        }
    }

    /**
     * Binds a window to a range of a buffer that has {@link Access#WINDOW_BIND}, and submits the batch with it. The peer
     * of this queue pair can then use {@link MemoryWindow#remote()}, until the window is invalidated.
     */
    public boolean bind(
            long token, MemoryWindow window, RegisteredBuffer buffer, long offset, long length, Set<Access> access) {
        rules.checkWindow(Operation.BIND);
        window.checkBind(domain, buffer, offset, length, access);
        if (!begin()) {
            return false;
        }
        // The post reads the window and the region through pointers, so neither may be closed before it.
        owner.context.lock.lock();
        try {
            int holds = owner.isOpen() ? enterBound(window, buffer) : -1;
            if (holds < 0) {
                undo(false);
                return false;
            }
            int key = window.bind(owner, buffer, offset, length, access);
            chain.bind(
                    batchSize(),
                    id(),
                    window.window,
                    key,
                    buffer.region.region,
                    buffer.address + offset,
                    length,
                    access);
            commit(token, Operation.BIND, holds, 0);
            submit();
            return true;
        } finally {
            owner.context.lock.unlock();
        }
    }

    private int enterBound(MemoryWindow window, RegisteredBuffer buffer) {
        if (!window.isOpen()) {
            abandon();
            throw window.notOpen();
        }
        return enter(slot(), buffer);
    }

    /** Stages the invalidation of a window's key, after which the window can be bound again. */
    public boolean invalidate(long token, MemoryWindow window) {
        rules.checkWindow(Operation.INVALIDATE);
        int key = window.keyIn(domain);
        if (!begin()) {
            return false;
        }
        enterNoBuffer(slot());
        window.invalidated();
        chain.invalidate(batchSize(), id(), key);
        return commit(token, Operation.INVALIDATE, 0, 0);
    }

    /**
     * Posts what this thread has staged. The last request is signaled, and its completion brings the callbacks of all
     * before it.
     *
     * @return the number of requests in the batch
     */
    public int submit() {
        return submit(true);
    }

    /**
     * Posts what this thread has staged, without asking for a completion, which is cheaper. The callbacks come with a
     * later batch that is signaled. The library signals one whenever half the queue's depth has gone without.
     * An empty {@link #submit()} signals nothing, so end a burst with a request that is submitted that way.
     *
     * @return the number of requests in the batch
     */
    public int submitUnsignaled() {
        return submit(false);
    }

    @Override
    public String toString() {
        return "the send queue of " + owner;
    }
}

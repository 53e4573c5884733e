package io.verbs4j;

import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.rules.SendRules;
import io.verbs4j.internal.spi.Chain;
import io.verbs4j.internal.spi.OnDemandUse;
import io.verbs4j.internal.spi.ProviderTraits;
import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Access;
import io.verbs4j.model.Operation;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.Status;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntPredicate;

/**
 * The sending half of a queue pair ({@code ibv_post_send}). Stage requests, then {@link #submit()} them in one native
 * call. Neither allocates.
 *
 * <p>Each staging method returns true if it accepted the request, which then gets exactly one callback with its token, in
 * order. It returns false, and holds nothing, if the queue is full or closed. Misuse throws. Fill a buffer before you
 * stage it, and leave it alone until the callback.
 *
 * <p>Thread-safe, one batch at a time. The thread that stages a request must submit it, in a {@code finally} if it
 * may throw, and before it polls for room. Until then other threads wait; they throw if they are interrupted, or if the
 * batch stands still for two seconds. The batch of a thread that dies is submitted for it. The queue is closed with its
 * queue pair.
 */
public final class SendQueue extends WorkQueue {
    /** The requests before this number will be reported without a further signal. */
    private long signaledUpTo;

    /** Until this request retires, an entry that succeeded does not simply prove all earlier requests. */
    private volatile long irregularUntil;

    /** The rules' longest messages, copied here to spare each request a cache line. */
    private final int longestSend;

    private final int longestWrite;
    private int longestRead;
    final int maxInline;

    final SendChain chain;
    final SendRules rules;
    final SendOutcomes outcomes;
    private final RequestWriter writer;
    private final ProviderTraits traits;

    /** Inline data is copied here when it is staged, so the device's own copy never reads memory that has gone. */
    private final NativeBlock inlineBlock;

    private final ByteBuffer inlineBytes;
    private final long inlineAddress;

    /** What had been posted, and signaled, when the queue was closed. */
    private long postedAtClose;

    private long signaledAtClose;

    SendQueue(QueuePair queuePair, CompletionQueue completions, QueuePairShape shape, long maxMessage) {
        super(queuePair, queuePair.domain(), completions, shape.sendDepth(), shape.sendSegments());
        traits = queuePair.context.traits;
        maxInline = shape.maxInline();
        rules = new SendRules(queuePair.toString(), shape, queuePair.context.info, traits, maxMessage);
        longestSend = rules.longest(Operation.SEND);
        longestWrite = rules.longest(Operation.WRITE);
        longestRead = rules.longest(Operation.READ);
        irregularUntil = traits.completesInOrder() ? 0 : Long.MAX_VALUE;
        chain = queuePair.pair.newSendChain();
        outcomes = new SendOutcomes(this);
        writer = new RequestWriter(this, shape.type());
        inlineBlock = new NativeBlock((long) depth * maxInline);
        inlineBytes = inlineBlock.bytes();
        inlineAddress = inlineBlock.address();
    }

    /** Takes the number of reads and atomics that can be under way. With 0, the device would hold one for ever. */
    void setReadDepth(int readDepth) {
        rules.setReadDepth(readDepth);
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
        boolean inline = length <= maxInline && length > 0 && !source.deviceOnly;
        int details = begin(source, offset, length, inline);
        if (details < 0) {
            return false;
        }
        chain.send(batchSize(), id(), Long.signum(length), inline ? SendChain.INLINE : 0, 0);
        return commit(token, Operation.SEND, details, length);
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
        boolean inline = length <= maxInline && length > 0 && !source.deviceOnly;
        int details = begin(source, offset, length, inline);
        if (details < 0) {
            return false;
        }
        chain.write(batchSize(), id(), Long.signum(length), inline ? SendChain.INLINE : 0, 0, address, target.key());
        return commit(token, Operation.WRITE, details, length);
    }

    /** Stages an RDMA read from a peer's memory. */
    public boolean read(
            long token, RegisteredBuffer target, long offset, long length, RemoteBuffer source, long sourceOffset) {
        long slack = slack(offset, length, target.length) | slack(sourceOffset, length, source.length());
        if ((slack | (longestRead - length)) < 0 || !source.allows(Access.REMOTE_READ)) {
            rules.checkRead(source, sourceOffset, length, 1);
            if (length > 0) {
                rules.checkReadTarget(target.region.access());
            }
            checkLocal(target, offset, length);
        }
        checkWritable(target);
        long address = source.address() + sourceOffset;
        int details = begin(target, offset, length, false);
        if (details < 0) {
            return false;
        }
        chain.read(batchSize(), id(), length > 0 ? 1 : segmentsOfEmptyRead(), 0, address, source.key());
        return commit(token, Operation.READ, details | signalUnlessOrdered(), length);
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
        int details = begin(result, offset, Long.BYTES, false);
        if (details < 0) {
            return false;
        }
        chain.compareAndSwap(batchSize(), id(), 0, address, target.key(), expected, newValue);
        return commit(token, Operation.COMPARE_AND_SWAP, details | signalUnlessOrdered(), Long.BYTES);
    }

    /** Stages an atomic addition to 8 aligned bytes. The value that was there arrives in {@code result}. */
    public boolean fetchAndAdd(
            long token, RegisteredBuffer result, long offset, RemoteBuffer target, long targetOffset, long addend) {
        long address = rules.checkAtomic(Operation.FETCH_AND_ADD, target, targetOffset, Long.BYTES);
        checkLocal(result, offset, Long.BYTES);
        checkWritable(result);
        int details = begin(result, offset, Long.BYTES, false);
        if (details < 0) {
            return false;
        }
        chain.fetchAndAdd(batchSize(), id(), 0, address, target.key(), addend);
        return commit(token, Operation.FETCH_AND_ADD, details | signalUnlessOrdered(), Long.BYTES);
    }

    /**
     * Stages a write of 8 aligned bytes that the peer sees whole or not at all, and only after the writes before it
     * ({@code ibv_wr_atomic_write}). The target needs {@link Access#REMOTE_WRITE}, and the queue pair {@link
     * QueuePairBuilder#atomicWrites()}.
     */
    public boolean atomicWrite(long token, RemoteBuffer target, long targetOffset, long value) {
        return writer.atomicWrite(token, target, targetOffset, value);
    }

    /**
     * Returns a negative number unless a range lies within a size. This joins a request's checks into one branch. Only a
     * request that fails is then checked rule by rule, for the message.
     */
    private static long slack(long offset, long length, long size) {
        return offset | length | (size - length) | (size - length - offset);
    }

    private void checkLocal(RegisteredBuffer buffer, long offset, long length) {
        buffer.checkRange(offset, length);
        rules.checkLength(length);
    }

    /** Begins a request of one segment. Returns its details for the ring, or -1 if the queue is full or closed. */
    private int begin(RegisteredBuffer buffer, long offset, long length, boolean inline) {
        int details = begin() ? enterBuffer(slot(), buffer) : -1;
        if (details < 0) {
            return -1;
        }
        if (inline) {
            return copyInlineOrUndo(buffer, offset, (int) length, details);
        }
        chain.segment(batchSize(), 0, buffer.address + offset, (int) length, buffer.localKey);
        return details;
    }

    private int copyInlineOrUndo(RegisteredBuffer buffer, long offset, int length, int details) {
        boolean copied = false;
        try {
            copied = copyInline(buffer, offset, 0, length);
            return copied ? details : -1;
        } finally {
            if (!copied) {
                if ((details & HOLDS) != 0) {
                    buffer.release();
                }
                abandon();
            }
        }
    }

    /** Appends to the inline data of the request being staged, which then has one segment. False if the queue is closed. */
    boolean copyInline(RegisteredBuffer source, long offset, int copied, int length) {
        int at = batchSize() * maxInline;
        try {
            source.copyTo(offset, inlineBytes, at + copied, length);
        } catch (IllegalStateException | RdmaException bufferClosed) {
            if (owner.isOpen()) {
                throw bufferClosed;
            }
            return false;
        }
        chain.segment(batchSize(), 0, inlineAddress + at, copied + length, source.localKey);
        return true;
    }

    /** Returns the slot of the request being staged. */
    int slot() {
        return (int) staged & mask;
    }

    long id() {
        return idBase | Integer.toUnsignedLong((int) staged);
    }

    /** Has the device report the request being staged, and returns the flag for its details. */
    int signal() {
        chain.signal(batchSize());
        return SIGNALED;
    }

    /** Where later requests can complete before a read or an atomic, only its own entry proves it. */
    int signalUnlessOrdered() {
        return traits.completesInOrder() ? 0 : signal();
    }

    /** Returns the number of segments for an empty read. An iWARP driver may use the first one even if there is none. */
    int segmentsOfEmptyRead() {
        chain.segment(batchSize(), 0, 0, 0, 0);
        return traits.emptyReadNeedsSegment() ? 1 : 0;
    }

    @SuppressWarnings("EnumOrdinal") // only ever an index into values()
    boolean commit(long token, Operation operation, int details, long length) {
        commit(slot(), token, operation.ordinal() | details | (length << VALUE_SHIFT));
        return true;
    }

    /** Stages a request with any options: several segments, immediate data, a UD address, flags. */
    public boolean stage(long token, SendRequest request) {
        return writer.stage(token, request);
    }

    /**
     * Stages a run of like requests, which are checked once and so cost about half as much. The request is a send,
     * write or read of one segment that is not empty, without options. Each one after it has the next token, and ranges
     * that lie a stride further on.
     *
     * @param remoteStride the stride in the peer's buffer, which a send ignores
     * @return how many were accepted, which is less than the count if the queue is full or closed
     */
    public int stageRun(long firstToken, SendRequest request, int count, long stride, long remoteStride) {
        return RequestRuns.stage(this, firstToken, request, count, stride, remoteStride);
    }

    /**
     * Binds a window to a range of a buffer that has {@link Access#WINDOW_BIND}, and submits the batch with it. The peer
     * of this queue pair can then use {@link MemoryWindow#remote()}, until the window is invalidated.
     */
    public boolean bind(
            long token, MemoryWindow window, RegisteredBuffer buffer, long offset, long length, Set<Access> access) {
        return WindowRequests.bind(this, token, window, buffer, offset, length, access);
    }

    /** Stages the invalidation of a window's key, after which the window can be bound again. */
    public boolean invalidate(long token, MemoryWindow window) {
        return WindowRequests.invalidate(this, token, window);
    }

    /** Runs a step if the request being staged succeeds. Only {@link SendOutcomes} runs steps, so it must go that way. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // only the batch's owner writes it
    void onSuccess(Runnable step) {
        outcomes.onSuccess(slot(), step);
        irregularUntil = Math.max(irregularUntil, staged + 1);
    }

    /**
     * Posts what this thread has staged. The last request is signaled, and its completion brings the callbacks of all
     * before it.
     *
     * @return the number of requests in the batch
     */
    public int submit() {
        return postBatch(true);
    }

    /**
     * Posts what this thread has staged, without asking for a completion, which is cheaper. The callbacks come with a
     * later batch that is signaled. The library signals one whenever half the queue's depth has gone without.
     * An empty {@link #submit()} signals nothing, so end a burst with a request that is submitted that way.
     *
     * @return the number of requests in the batch
     */
    public int submitUnsignaled() {
        return postBatch(false);
    }

    @Override
    void checkOnDemand() {
        owner.context.requireOnDemand(Objects.requireNonNull(queuePair).type(), OnDemandUse.REQUESTS);
    }

    @Override
    Chain chain() {
        return chain;
    }

    /** Signals in any case at half the depth: a slot is freed only by a completion, so the queue would stay full. */
    @Override
    boolean post(int count, boolean signal) {
        if (!signal && 2 * (staged - signaledUpTo) < depth) {
            return chain.post(count);
        }
        chain.signal(count - 1);
        if (!chain.post(count)) {
            return false;
        }
        signaledUpTo = staged;
        return true;
    }

    @Override
    void markUnposted(long from, Status status) {
        outcomes.markUnposted(from, staged, status);
        irregularUntil = Math.max(irregularUntil, staged);
        if (mode != READY || from == signaledUpTo) {
            signaledUpTo = staged;
        }
    }

    /**
     * The signal was on a request that the device refused. An empty write can take its place: it touches no memory. It
     * does need the peer's queue pair to allow writes, so it is posted only behind a write of the application's.
     */
    @Override
    boolean ensureCompletion(long refused) {
        long first = Math.max(signaledUpTo, retiredSoFar());
        signaledUpTo = staged;
        if (first >= refused || (ring[2 * ((int) (refused - 1) & mask) + 1] & SIGNALED) != 0) {
            return true;
        }
        for (long number = first; number < refused; number++) {
            if (operation((int) number & mask) == Operation.WRITE) {
                chain.write(0, idBase | Integer.toUnsignedLong((int) refused - 1), 0, 0, 0, 0, 0);
                chain.signal(0);
                return chain.post(1) || chain.accepted() == 1;
            }
        }
        return false;
    }

    @Override
    int complete(int id, int index, CompletionHandler handler, int limit) {
        long first = retired;
        int earlier = id - (int) first;
        if (earlier < 0
                || earlier >= stagedSoFar() - first
                || first < irregularUntil
                || !poller.batch.succeeded(index)) {
            return outcomes.complete(id, index, handler, limit);
        }
        int delivered = 0;
        while (delivered < earlier) {
            succeed((int) retired & mask, handler);
            if (++delivered == limit || poller.stopped) {
                return delivered;
            }
        }
        poller.entryDone();
        succeed(id & mask, handler);
        return delivered + 1;
    }

    void succeed(int slot, CompletionHandler handler) {
        succeed(slot, ring[2 * slot + 1] >>> VALUE_SHIFT, handler);
    }

    @Override
    int settle(Backlog.Settlement settlement, CompletionHandler handler, int limit) {
        return outcomes.settle(settlement, handler, limit);
    }

    @Override
    boolean anyOutstanding(IntPredicate test) {
        for (long number = retiredSoFar(), end = stagedSoFar(); number < end; number++) {
            if (test.test((int) number & mask)) {
                return true;
            }
        }
        return false;
    }

    @Override
    long number(int slot) {
        return retired + ((slot - retired) & mask);
    }

    @Override
    void releaseHolds(int slot) {
        super.releaseHolds(slot);
        writer.releaseDestination(slot);
    }

    @Override
    void freeStaging() {
        super.freeStaging();
        inlineBlock.free();
    }

    /** Returns the number up to which the device will report requests without a further signal. */
    long signaledUpTo() {
        return signaledUpTo;
    }

    /** Before a close, asks for an entry that covers the unsignaled requests at the end, if an empty write can give one. */
    void signalLast() {
        if (signaledUpTo == posted || !tryEnter()) {
            return;
        }
        beginCall();
        try {
            long before = signaledUpTo;
            if (mode == READY && !halted && staged == posted && outstanding() < depth && !ensureCompletion(posted)) {
                signaledUpTo = before;
            }
        } finally {
            endCall();
            leave();
        }
    }

    /** Notes what had been submitted, once no more is posted. */
    void noteClosed() {
        postedAtClose = posted;
        signaledAtClose = Math.min(signaledUpTo, posted);
    }

    /** Counts the sends and writes that were submitted before the close, did not complete, and have had no callback. */
    int countLost() {
        return outcomes.countLost(postedAtClose, signaledAtClose);
    }

    @Override
    public String toString() {
        return "the send queue of " + owner;
    }
}

package io.verbs4j;

import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.model.Gid;
import io.verbs4j.model.Operation;
import org.jspecify.annotations.Nullable;

/**
 * The outcome of one request ({@code ibv_wc}). It is a flyweight: after its callback, or on another thread, its methods
 * throw {@link IllegalStateException}. Copy out what you need for later.
 */
public final class Completion {
    private final Poller poller;
    private final int turn;

    Completion(Poller poller, int turn) {
        this.poller = poller;
        this.turn = turn;
    }

    private boolean isCurrent() {
        return poller.activeTurn == turn && poller.isOwner();
    }

    /** Returns the poller, whose fields describe this completion for as long as its callback runs. */
    private Poller current() {
        if (!isCurrent()) {
            throw new IllegalStateException(
                    "a Completion is valid only during its callback, and on its thread; copy out what you need");
        }
        return poller;
    }

    /** Returns the token that the request was posted with. */
    public long token() {
        return current().token;
    }

    /** Returns what the request asked for. */
    public Operation operation() {
        return current().currentQueue().operation(poller.slot);
    }

    /**
     * Returns the bytes that a request moved. For a receive that is the message's length, without a datagram's header,
     * or the length of the RDMA write that used it up.
     */
    public long length() {
        WorkQueue queue = current().currentQueue();
        if (queue instanceof ReceiveQueue receives) {
            return poller.received
                    ? Integer.toUnsignedLong(poller.batch.length(poller.index)) - receives.headerBytes()
                    : 0;
        }
        return queue.ring[2 * poller.slot + 1] >>> WorkQueue.VALUE_SHIFT;
    }

    /**
     * Returns the request's first buffer. It may have been closed in flight. It still belongs to whoever posted it; that of a
     * Netty buffer must not be closed.
     *
     * @throws IllegalStateException if the request had none
     */
    public RegisteredBuffer buffer() {
        WorkQueue queue = current().currentQueue();
        if (queue.bufferCount(poller.slot) == 0) {
            throw new IllegalStateException("this request had no buffer");
        }
        return queue.buffer(poller.slot, 0);
    }

    /**
     * Returns the queue pair that the request was posted on, or that took it from a shared receive queue.
     *
     * @throws IllegalStateException if {@link #hasQueuePair()} is false
     */
    public QueuePair queuePair() {
        QueuePair queuePair = findQueuePair();
        if (queuePair == null) {
            throw new IllegalStateException("no queue pair took this receive");
        }
        return queuePair;
    }

    /** Says whether there is a queue pair. There is none for a shared receive that was cancelled or refused. */
    public boolean hasQueuePair() {
        return findQueuePair() != null;
    }

    private @Nullable QueuePair findQueuePair() {
        return current().queuePairOf(poller.currentQueue());
    }

    /** Says whether a receive came with immediate data. */
    public boolean hasImmediate() {
        return current().received && poller.batch.hasImmediate(poller.index);
    }

    /** Returns the immediate data, unsigned, or 0 if there is none. */
    public int immediate() {
        return hasImmediate() ? poller.batch.immediate(poller.index) : 0;
    }

    /**
     * Says whether an RDMA write with immediate data used up this receive, which leaves its buffer untouched. Some
     * WinVerbs drivers cannot tell, and always say no.
     */
    public boolean isRemoteWrite() {
        return current().received && poller.batch.isRemoteWrite(poller.index);
    }

    /** Says whether the message invalidated one of our memory windows. */
    public boolean hasInvalidatedKey() {
        return current().received && poller.batch.hasInvalidatedKey(poller.index);
    }

    /** Returns the key that the message invalidated, unsigned, or 0 if there is none. */
    public int invalidatedKey() {
        return hasInvalidatedKey() ? poller.batch.invalidatedKey(poller.index) : 0;
    }

    /**
     * Says whether there is a {@link #timestamp()}. On a {@linkplain Device#newTimestampedCompletionQueue(int) timestamped
     * queue}, a request that succeeded has one if the device reported it by itself: a receive, the last request of a
     * batch, or one that is {@link SendRequest#signaled()}.
     */
    public boolean hasTimestamp() {
        int index = current().index;
        CompletionBatch batch = poller.batch;
        return index >= 0
                && batch.hasTimestamps()
                && batch.succeeded(index)
                && ((int) batch.id(index) & poller.currentQueue().mask) == poller.slot;
    }

    /**
     * Returns when the device completed the request, in nanoseconds of {@link Device#clock()}.
     *
     * @throws IllegalStateException if {@link #hasTimestamp()} is false
     */
    public long timestamp() {
        if (!hasTimestamp()) {
            throw new IllegalStateException(
                    poller.batch.hasTimestamps()
                            ? this + " has no timestamp, as only a signaled success has one; ask hasTimestamp() first"
                            : "only a queue from newTimestampedCompletionQueue has timestamps");
        }
        return poller.batch.timestamp(poller.index);
    }

    /** Returns the number of the queue pair that sent a datagram. */
    public int senderNumber() {
        headers();
        return poller.batch.senderNumber(poller.index);
    }

    /** Returns the LID that sent a datagram, which is 0 on Ethernet. */
    public int senderLid() {
        headers();
        return poller.batch.senderLid(poller.index);
    }

    /** Returns the GID that sent a datagram, or {@link Gid#NONE} if it came without a global route. */
    public Gid senderGid() {
        DatagramHeaders headers = headers();
        return poller.batch.hasGlobalRoute(poller.index) ? headers.sender(poller.slot) : Gid.NONE;
    }

    /**
     * Creates the address of a datagram's sender, for replies ({@code ibv_create_ah_from_wc}). It uses our own queue
     * pair's Q_Key. It is a control call, so keep the handle for further replies, and close it.
     */
    public AddressHandle newReplyHandle() {
        Gid gid = senderGid();
        return queuePair().newReplyHandle(gid, senderLid(), poller.batch.serviceLevel(poller.index), senderNumber());
    }

    private DatagramHeaders headers() {
        if (current().received && poller.currentQueue() instanceof ReceiveQueue receives && receives.headers != null) {
            return receives.headers;
        }
        throw new IllegalStateException("only a received datagram has a sender");
    }

    @Override
    public String toString() {
        return isCurrent() ? operation() + " with token " + token() : "a completion whose callback has ended";
    }
}

package io.verbs4j;

import io.verbs4j.model.Gid;
import io.verbs4j.model.Operation;
import org.jspecify.annotations.Nullable;

/** The outcome of one request ({@code ibv_wc}). It is a flyweight, valid only during the callback and on its thread. */
public final class Completion {
    private final RequestRing queue;
    private final Poller poller;

    /** The request's place in its queue's ring. */
    int slot;

    /** For a receive: its place in the poller's batch, or -1 if the device reported nothing. */
    int index = -1;

    /** True for a receive that succeeded. */
    boolean received;

    Completion(RequestRing queue, Poller poller) {
        this.queue = queue;
        this.poller = poller;
    }

    /** Returns the token that the request was posted with. */
    public long token() {
        return queue.token(slot);
    }

    /** Returns what the request asked for. */
    public Operation operation() {
        return queue.operation(slot);
    }

    /**
     * Returns the bytes that a request moved. For a receive that is the message's length, without a datagram's header,
     * or the length of the RDMA write that used it up.
     */
    public long length() {
        return received
                ? Integer.toUnsignedLong(poller.batch.length(index)) - queue.headerBytes()
                : queue.requestLength(slot);
    }

    /**
     * Returns the request's first buffer. It may have been closed in flight. It still belongs to whoever posted it; that of a
     * Netty buffer must not be closed.
     *
     * @throws IllegalStateException if the request had none
     */
    public RegisteredBuffer buffer() {
        RegisteredBuffer buffer = queue.buffer(slot);
        if (buffer == null) {
            throw new IllegalStateException("this request had no buffer");
        }
        return buffer;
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

    @Nullable
    QueuePair findQueuePair() {
        if (queue.queuePair != null || index < 0) {
            return queue.queuePair;
        }
        return poller.table.sharer(poller.batch.queuePairTag(index));
    }

    /** Says whether a receive came with immediate data. */
    public boolean hasImmediate() {
        return received && poller.batch.hasImmediate(index);
    }

    /** Returns the immediate data, unsigned, or 0 if there is none. */
    public int immediate() {
        return hasImmediate() ? poller.batch.immediate(index) : 0;
    }

    /**
     * Says whether an RDMA write with immediate data used up this receive, which leaves its buffer untouched. Some
     * WinVerbs drivers cannot tell, and always say no.
     */
    public boolean isRemoteWrite() {
        return received && poller.batch.isRemoteWrite(index);
    }

    /** Says whether the message invalidated one of our memory windows. */
    public boolean hasInvalidatedKey() {
        return received && poller.batch.hasInvalidatedKey(index);
    }

    /** Returns the key that the message invalidated, unsigned, or 0 if there is none. */
    public int invalidatedKey() {
        return hasInvalidatedKey() ? poller.batch.invalidatedKey(index) : 0;
    }

    /** Returns the number of the queue pair that sent a datagram. */
    public int senderNumber() {
        headers();
        return poller.batch.senderNumber(index);
    }

    /** Returns the LID that sent a datagram, which is 0 on Ethernet. */
    public int senderLid() {
        headers();
        return poller.batch.senderLid(index);
    }

    /** Returns the GID that sent a datagram, or {@link Gid#NONE} if it came without a global route. */
    public Gid senderGid() {
        DatagramHeaders headers = headers();
        return poller.batch.hasGlobalRoute(index) ? headers.sender(slot) : Gid.NONE;
    }

    /**
     * Creates the address of a datagram's sender, for replies ({@code ibv_create_ah_from_wc}). It uses our own queue
     * pair's Q_Key. It is a control call, so keep the handle for further replies, and close it.
     */
    public AddressHandle newReplyHandle() {
        Gid gid = senderGid();
        return queuePair().newReplyHandle(gid, senderLid(), poller.batch.serviceLevel(index), senderNumber());
    }

    private DatagramHeaders headers() {
        if (received && queue instanceof ReceiveQueue receives && receives.headers != null) {
            return receives.headers;
        }
        throw new IllegalStateException("only a received datagram has a sender");
    }

    @Override
    public String toString() {
        return operation() + " with token " + token();
    }
}

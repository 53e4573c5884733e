package io.verbs4j.internal.transport;

import io.verbs4j.ReceiveQueue;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.RdmaException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** The receiving half of a link: its posted receives, and the payloads that wait to be read. Guarded by the link's lock. */
public final class Inbound {
    static final int REGION_BYTES = Credits.RECEIVES * Frame.SMALL;

    /** The most unread bytes that are moved to the heap to free their credits. */
    private static final int BACKLOG_LIMIT = 128 << 10;

    private static final int LOAN_LIMIT = 4 << 20;
    private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

    private final Spares spares;
    private final ReceiveQueue queue;
    private final Credits credits;
    private final ArrayDeque<Chunk> small = new ArrayDeque<>();
    private final ArrayDeque<Chunk> posted = new ArrayDeque<>();
    private final ArrayDeque<Chunk> unread = new ArrayDeque<>();

    /** Bytes that come before all of {@link #unread}. */
    private ByteBuffer backlog = EMPTY;

    private int lentBytes;

    /** Receives are numbered from 0. A token is the complement, and so negative. */
    private long staged;

    private long firstFailed = Long.MAX_VALUE;

    Inbound(ReceiveQueue queue, Credits credits, RegisteredBuffer region, Adapter adapter) {
        this.queue = queue;
        this.credits = credits;
        spares = new Spares(adapter);
        for (int at = 0; at < Credits.RECEIVES; at++) {
            stage(new Chunk(region, at * Frame.SMALL, 0));
        }
        queue.submit();
    }

    private void stage(Chunk chunk) {
        posted.add(chunk);
        if (!queue.receive(~staged++, chunk.buffer, chunk.offset, Frame.size(chunk.sizeClass))) {
            throw new RdmaException(RdmaException.Reason.CLOSED, "its queue pair is closed");
        }
    }

    /** Posts the receives that are free, in the size that the peer wants if the pool has it. */
    void replenish() {
        int count = credits.free();
        if (count == 0) {
            return;
        }
        boolean large = spares.has(count);
        try {
            for (int at = 0; at < count; at++) {
                stage(large ? spares.take() : small.pop());
            }
        } finally {
            queue.submit();
        }
        credits.posted(large ? credits.peerWantedClass : 0);
    }

    void failed(long token) {
        firstFailed = Math.min(firstFailed, ~token);
    }

    /** Says whether no frame can still come. A receive that a failed queue pair refuses is reported ahead of earlier ones. */
    boolean isExhausted() {
        return posted.isEmpty() || staged - posted.size() >= firstFailed;
    }

    void arrived(int length) throws ProtocolException {
        Chunk chunk = posted.element();
        if (length < Frame.HEADER) {
            throw new ProtocolException("the peer sent a frame of " + length + " bytes, shorter than a header");
        }
        credits.arrived(chunk.bytes.limit(length).getLong(0), length - Frame.HEADER);
        posted.remove();
        spares.resize(credits.peerWantedClass);
        if (length == Frame.HEADER) {
            recycle(chunk);
        } else {
            chunk.bytes.position(Frame.HEADER);
            chunk.unread = true;
            unread.add(chunk);
        }
    }

    private void recycle(Chunk chunk) {
        if (chunk.sizeClass == 0) {
            small.push(chunk);
        } else if (chunk.loans == 0 && !chunk.unread) {
            spares.put(chunk);
        }
    }

    /**
     * Returns the next bytes of the stream, or null if none have arrived. The caller reads by moving the position, leaves the
     * limit as it was, and then calls {@link Link#consumed}.
     */
    public @Nullable ByteBuffer head() {
        if (backlog.hasRemaining()) {
            return backlog;
        }
        Chunk chunk = unread.peek();
        return chunk == null || chunk.isGone() ? null : chunk.bytes;
    }

    /** Says whether bytes that had arrived have gone with their domain. */
    boolean hasLostBytes() {
        Chunk chunk = unread.peek();
        return chunk != null && chunk.isGone();
    }

    /** Says whether that happened to a buffer which {@link #head} has returned. */
    @SuppressWarnings("ReferenceEquality") // which buffer it is, not what it holds
    boolean hasLost(ByteBuffer head) {
        return head != backlog && hasLostBytes();
    }

    /** Frees the first frame if it has been read, and says whether it had. */
    boolean advance() {
        Chunk chunk = unread.peek();
        if (chunk == null || chunk.bytes.hasRemaining()) {
            return false;
        }
        unread.remove();
        chunk.unread = false;
        recycle(chunk);
        credits.freeData();
        return true;
    }

    /** Keeps the memory of {@link #head} until {@link Link#giveBack}. Returns null if the caller must copy instead. */
    public @Nullable Chunk borrow() {
        Chunk chunk = unread.peek();
        if (backlog.hasRemaining() || chunk == null || chunk.sizeClass == 0) {
            return null;
        }
        if (chunk.loans == 0) {
            if (lentBytes + Frame.size(chunk.sizeClass) > LOAN_LIMIT) {
                return null;
            }
            lentBytes += Frame.size(chunk.sizeClass);
        }
        chunk.loans++;
        return chunk;
    }

    void giveBack(Chunk chunk) {
        if (--chunk.loans == 0) {
            lentBytes -= Frame.size(chunk.sizeClass);
            recycle(chunk);
        }
    }

    /** Moves frames to the heap if they hold up the peer, so that many short writes need no more room than one long one. */
    void absorb() {
        if (unread.size() >= Credits.WINDOW / 2) {
            absorb(BACKLOG_LIMIT);
        }
    }

    private void absorb(int limit) {
        for (Chunk chunk = unread.peek(); chunk != null; chunk = unread.peek()) {
            int count = chunk.bytes.remaining();
            int total = backlog.remaining() + count;
            if (total > limit) {
                return;
            }
            if (backlog.capacity() - backlog.limit() < count) {
                backlog = ByteBuffer.allocate(Math.max(2 * total, Frame.SMALL))
                        .order(ByteOrder.LITTLE_ENDIAN)
                        .put(backlog)
                        .flip();
            }
            int end = backlog.limit();
            backlog.limit(end + count).put(end, chunk.bytes, chunk.bytes.position(), count);
            // Checked after the copy, since the close of a domain is often what ends the link.
            if (chunk.isGone()) {
                backlog.limit(end);
                return;
            }
            chunk.bytes.position(chunk.bytes.limit());
            advance();
        }
    }

    void discard() {
        backlog = EMPTY;
        for (Chunk chunk = unread.peek(); chunk != null; chunk = unread.peek()) {
            chunk.bytes.position(chunk.bytes.limit());
            advance();
        }
    }

    /** Says whether a later {@link #review} may have something to give back. */
    boolean hasGrown() {
        return spares.isInUse() || backlog.capacity() > 0;
    }

    /** Drops an empty backlog, and says whether the pool has had buffers back. */
    boolean review() {
        backlog = backlog.hasRemaining() ? backlog : EMPTY;
        return spares.review();
    }

    /** Gives all memory back but what is on loan. What has arrived stays readable. */
    void end() {
        spares.resize(0);
        while (!posted.isEmpty()) {
            recycle(posted.remove());
        }
        absorb(Integer.MAX_VALUE);
    }
}

package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.spi.NativeSharedQueue;
import io.verbs4j.model.Capability;
import io.verbs4j.model.EventType;
import io.verbs4j.model.Limit;
import io.verbs4j.model.RdmaException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Receives that many queue pairs draw on ({@code ibv_srq}). They complete on the one completion queue that it was built
 * with. It belongs to its protection domain, and closing it closes the queue pairs that use it. Thread-safe.
 */
public final class SharedReceiveQueue extends Resource {
    final NativeSharedQueue queue;
    final ProtectionDomain domain;
    final CompletionQueue completions;
    final boolean forDatagrams;

    private final int maxDepth;
    private @Nullable ReceiveQueue receives;

    private SharedReceiveQueue(Builder builder, int deviceSegments) {
        super(builder.domain.context, Kind.SHARED_QUEUE);
        domain = builder.domain;
        completions = builder.completions;
        forDatagrams = builder.forDatagrams;
        maxDepth = Objects.requireNonNullElse(builder.maxDepth, builder.depth);
        queue = domain.domain.newSharedQueue(builder.depth, deviceSegments);
        dependOn(domain);
        dependOn(completions);
        context.subjects.put(queue.handle(), this);
    }

    private void start(int depth, int segments) {
        DatagramHeaders headers = forDatagrams ? new DatagramHeaders(domain, this, maxDepth) : null;
        receives = new ReceiveQueue(
                this, domain, completions, queue.newReceiveChain(maxDepth), maxDepth, segments, headers);
        receives.depth = depth;
        receives.room = depth;
        QueueLife.attach(receives);
        QueueLife.changeMode(receives, WorkQueue.READY);
    }

    /** Returns the queue to post receives on. */
    public ReceiveQueue receives() {
        return Objects.requireNonNull(receives);
    }

    /**
     * Asks for one {@link EventType#SHARED_QUEUE_LIMIT_REACHED} event when fewer receives than this are left ({@code
     * ibv_modify_srq}). Set it again after each event. It needs {@link Capability#SHARED_QUEUE_LIMIT}.
     */
    public void setLimit(int limit) {
        if (limit < 0 || limit > receives().depth) {
            throw new IllegalArgumentException("the limit must be from 0 to " + receives().depth + ", not " + limit);
        }
        context.require(Capability.SHARED_QUEUE_LIMIT);
        run(() -> queue.setLimit(limit));
    }

    /** Returns the limit that is armed, or 0 ({@code ibv_query_srq}). */
    public int limit() {
        return control(queue::queryLimit);
    }

    /**
     * Changes how many receives can be outstanding, up to the {@link Builder#maxDepth} ({@code ibv_modify_srq}). Those
     * that are posted stay. It needs {@link Capability#SHARED_QUEUE_RESIZE}.
     *
     * @throws IllegalArgumentException if the depth is below the outstanding receives or the limit, or the completion
     *     queue lacks room
     * @throws RdmaException if the device refuses. The queue is then closed, since a driver may have lost its receives
     */
    public void resize(int depth) {
        context.require(Capability.SHARED_QUEUE_RESIZE);
        if (depth < 1 || depth > maxDepth) {
            throw new IllegalArgumentException(
                    "the depth of " + this + " must be from 1 to its maxDepth of " + maxDepth + ", not " + depth);
        }
        if (receives().isOwner()) {
            throw new IllegalStateException("submit the receives that this thread has staged before resizing " + this);
        }
        long deadline = Deadline.after(SlowPosting.BATCH_PATIENCE);
        for (int attempt = 0; !control(() -> tryResize(depth)); attempt++) {
            if (Deadline.nanosLeft(deadline) < 0 || Thread.currentThread().isInterrupted()) {
                throw new RdmaException(
                        RdmaException.Reason.BUSY,
                        "cannot resize " + this + " while another thread has a batch that it has not submitted");
            }
            Deadline.backOff(attempt);
        }
    }

    /** Takes the gate as a poster does, so that no receive is staged against the old depth. False if it is taken. */
    private boolean tryResize(int depth) {
        ReceiveQueue ring = receives();
        if (!ring.tryEnter()) {
            return false;
        }
        try {
            int least = Math.max(ring.outstanding(), queue.queryLimit());
            if (depth < least) {
                throw new IllegalArgumentException(this + " needs a depth of " + least
                        + " for its outstanding receives and its limit, not " + depth);
            }
            int change = depth - ring.depth;
            completions.checkRoom(change);
            orClose(() -> queue.resize(depth));
            completions.reserve(change);
            ring.depth = depth;
            ring.room = depth;
            return true;
        } finally {
            if (ring.staged == ring.posted) {
                ring.leave();
            } else {
                ring.submit(); // what a thread staged before it died
            }
        }
    }

    /**
     * Returns the {@code ibv_srq} or {@code IWVSharedReceiveQueue} pointer. It is valid until the close; do not post on
     * it or free it.
     */
    public long unsafeHandle() {
        return control(queue::handle);
    }

    @Override
    void release(Ending why) {
        context.subjects.remove(queue.handle());
        if (receives == null) {
            destroyOnce(queue);
            return;
        }
        QueueLife.changeMode(receives, WorkQueue.CLOSED);
        try {
            destroyOnce(queue);
        } catch (RdmaException leaked) {
            QueueLife.detach(receives);
            throw leaked;
        }
        QueueLife.detach(receives);
    }

    @Override
    public String toString() {
        return "shared receive queue on " + context.info.name();
    }

    /** Builds a {@link SharedReceiveQueue}. Not thread-safe. */
    public static final class Builder {
        private final ProtectionDomain domain;
        private final CompletionQueue completions;
        private int depth = 64;
        private @Nullable Integer maxDepth;
        private int segments = 1;
        private boolean forDatagrams;

        Builder(ProtectionDomain domain, CompletionQueue completions) {
            this.domain = domain;
            this.completions = Objects.requireNonNull(completions);
        }

        private Builder copy() {
            Builder copy = new Builder(domain, completions).depth(depth).segments(segments);
            copy.maxDepth = maxDepth;
            copy.forDatagrams = forDatagrams;
            return copy;
        }

        /** Sets how many receives can be outstanding; 64 by default. */
        public Builder depth(int depth) {
            this.depth = depth;
            return this;
        }

        /**
         * Sets the most that {@link SharedReceiveQueue#resize} can raise the depth to; by default the first depth. The
         * library keeps about 80 bytes for each, and the device nothing until the resize.
         */
        public Builder maxDepth(int depth) {
            maxDepth = depth;
            return this;
        }

        /** Sets how many segments a receive can have; 1 by default. */
        public Builder segments(int segments) {
            this.segments = segments;
            return this;
        }

        /** Makes the queue one for UD queue pairs rather than connected ones. */
        public Builder forDatagrams() {
            forDatagrams = true;
            return this;
        }

        /** Creates the queue ({@code ibv_create_srq}), and reserves its depth in the completion queue. */
        public SharedReceiveQueue build() {
            return domain.control(copy()::create);
        }

        private SharedReceiveQueue create() {
            Context context = domain.context;
            context.require(Capability.SHARED_QUEUES);
            domain.checkPeer(completions);
            context.within("a shared receive queue's depth", depth, 1, Limit.SHARED_QUEUE_DEPTH);
            if (maxDepth != null) {
                context.require(Capability.SHARED_QUEUE_RESIZE);
                context.within("maxDepth", maxDepth, depth, Limit.SHARED_QUEUE_DEPTH);
            }
            context.within("segments", segments, 1, Limit.SHARED_QUEUE_SEGMENTS);
            completions.checkRoom(depth);
            SharedReceiveQueue created = new SharedReceiveQueue(this, segments + (forDatagrams ? 1 : 0));
            created.orClose(() -> created.start(depth, segments));
            return created;
        }
    }
}

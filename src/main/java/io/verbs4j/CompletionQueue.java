package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.concurrent.CompletionWait;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.internal.spi.NativeDevice;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Limit;
import io.verbs4j.model.RdmaException;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where requests complete ({@code ibv_cq}). It belongs to its device. Closing it closes the queue pairs and shared
 * receive queues that use it, and drops the callbacks that are still owed. If one of those would have reported a lost send
 * or write, the close throws.
 *
 * <p>Thread-safe. Callbacks run on the polling thread and never overlap: a poll that meets another finds nothing. Polling
 * allocates nothing unless a request failed. Any number of threads may wait, and a virtual thread gives up its carrier. A
 * close does not wait for a poll on another thread, which may still be in a callback.
 */
public final class CompletionQueue extends Resource {
    /** What a poll returns once the queue is closed, or its device is gone and every callback has been made. */
    public static final int CLOSED = -1;

    final NativeCompletionQueue queue;
    final Poller poller;

    final CompletionWait wait;
    private volatile int capacity;
    private int reserved;

    private CompletionQueue(Device device, NativeCompletionQueue queue, int capacity) {
        super(device.context, Kind.COMPLETION_QUEUE);
        this.queue = queue;
        this.capacity = capacity;
        wait = new CompletionWait(queue);
        poller = new Poller(this, queue, wait);
        dependOn(device);
        context.subjects.put(queue.handle(), this);
    }

    static CompletionQueue create(Device device, int capacity, int vector, boolean timestamped) {
        NativeDevice opened = device.context.device;
        NativeCompletionQueue queue = timestamped
                ? opened.newTimestampedQueue(capacity, vector)
                : opened.newCompletionQueue(capacity, vector);
        try {
            return new CompletionQueue(device, queue, capacity);
        } catch (RuntimeException | Error e) {
            destroy(queue);
            throw e;
        }
    }

    /**
     * Makes up to {@code limit} callbacks without waiting ({@code ibv_poll_cq}).
     *
     * @return the number of callbacks, or {@link #CLOSED}
     */
    public int poll(CompletionHandler handler, int limit) {
        int count = poller.poll(handler, limit);
        return count == Poller.BUSY ? 0 : count;
    }

    /**
     * Makes up to {@code limit} callbacks, sleeping until there is one to make ({@code ibv_req_notify_cq},
     * {@code ibv_get_cq_event}).
     *
     * @return the number of callbacks, 0 if the time ran out or {@link #wakeup} was called, or {@link #CLOSED}, which a
     *     close brings at once
     */
    public int poll(CompletionHandler handler, int limit, Duration timeout) throws InterruptedException {
        return pollWaiting(handler, limit, timeout, false);
    }

    /**
     * Like {@link #poll(CompletionHandler, int, Duration)}, but only a solicited message or a failure is sure to end the
     * sleep. Other completions are delivered if they are there at the start, on waking, or when the time is up.
     */
    public int pollSolicited(CompletionHandler handler, int limit, Duration timeout) throws InterruptedException {
        return pollWaiting(handler, limit, timeout, context.info.supports(Capability.SOLICITED_EVENTS));
    }

    private int pollWaiting(CompletionHandler handler, int limit, Duration timeout, boolean solicitedOnly)
            throws InterruptedException {
        long nanos = Deadline.nanos(timeout);
        int count = pollUnlessInterrupted(handler, limit);
        if (count > 0 || count == CLOSED || nanos == 0) {
            return count == Poller.BUSY ? 0 : count;
        }
        long deadline = System.nanoTime() + nanos;
        Headroom.requireStack();
        int ticket = wait.join(solicitedOnly);
        try {
            for (int attempt = 0; ; ) {
                boolean leader = wait.armIfLeader();
                count = leader ? pollUnlessInterrupted(handler, limit) : 0;
                if (count == 0 && !wait.wasWoken(ticket)) {
                    wait.sleep(leader, deadline);
                    count = pollUnlessInterrupted(handler, limit);
                }
                if (count > 0 || count == CLOSED) {
                    return count;
                }
                if (wait.wasWoken(ticket) || Deadline.nanosLeft(deadline) <= 0) {
                    return 0;
                }
                if (count == Poller.BUSY) {
                    Deadline.backOff(attempt++);
                }
            }
        } finally {
            wait.leave(solicitedOnly);
        }
    }

    private int pollUnlessInterrupted(CompletionHandler handler, int limit) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException("interrupted while waiting on " + this);
        }
        return poller.poll(handler, limit);
    }

    /** Ends the timed polls that are waiting, or if there is none the next one that would wait. It never blocks. */
    public void wakeup() {
        Headroom.requireStack();
        wait.wakeup();
    }

    /**
     * Runs a callback once, when a poll may find something: a completion, one that is there already, or the close. It is
     * for event loops, and never blocks. The callback runs on a thread of the library that serves all queues, so it must
     * not block; let it hand the poll to your own thread.
     */
    public void whenReady(Runnable callback) {
        Objects.requireNonNull(callback);
        Headroom.requireStack();
        if (addCallback(callback)) {
            wait.signal();
        }
    }

    /** Says whether the queue is ready already, in which case no event may come for the callback. */
    boolean addCallback(Runnable callback) {
        wait.addCallback(callback);
        return poller.mayHaveWork();
    }

    /** Returns how many outstanding requests the queue has room for. */
    public int capacity() {
        return capacity;
    }

    /** Changes the capacity ({@code ibv_resize_cq}). It cannot go below the depths of the queues that use it. */
    public void resize(int newCapacity) {
        context.require(Capability.COMPLETION_QUEUE_RESIZE);
        run(() -> {
            context.within(
                    "the capacity of " + this, newCapacity, Math.max(1, reserved), Limit.COMPLETION_QUEUE_CAPACITY);
            poller.excluding(() -> queue.resize(newCapacity));
            capacity = newCapacity;
        });
    }

    /**
     * Makes the device wake a waiting thread only once {@code count} completions have come, or {@code period} after the
     * first of them ({@code ibv_modify_cq}). That trades latency for fewer interrupts; a poll still finds each completion
     * at once. The period is rounded up to microseconds. A count of 0 or 1 turns it off. It needs {@link
     * Capability#EVENT_MODERATION}.
     *
     * @throws IllegalArgumentException if the period is zero, when the last completions of a burst would wake nobody
     */
    public void moderate(int count, Duration period) {
        context.require(Capability.EVENT_MODERATION);
        context.within("the count of a moderation", count, 0, Limit.MODERATION_COUNT);
        long micros = -Math.floorDiv(-Deadline.nanos(period), 1000L);
        int checked = count <= 1
                ? 0
                : context.within(
                        "the microseconds of a moderation",
                        (int) Math.min(micros, Integer.MAX_VALUE),
                        1,
                        Limit.MODERATION_MICROS);
        run(() -> queue.moderate(count <= 1 ? 0 : count, checked));
    }

    /**
     * Returns the {@code ibv_cq} or {@code IWVCompletionQueue} pointer. It is valid until the close; do not poll or
     * free it.
     */
    public long unsafeHandle() {
        return control(queue::handle);
    }

    /** A flush completes every request, signaled or not, so each slot of each queue needs an entry. */
    void checkRoom(long entries) {
        if (reserved + entries > capacity) {
            throw new IllegalArgumentException(this + " could overrun: it needs a capacity of " + (reserved + entries)
                    + " (" + reserved + " reserved and " + entries + " more). Enlarge it, or lower the depths");
        }
    }

    void reserve(int entries) {
        reserved += entries;
    }

    @Override
    void release(Ending why) {
        context.subjects.remove(queue.handle());
        poller.end();
        wait.close();
        destroyOnce(queue);
    }

    @Override
    void discard() {
        RdmaException loss = wasRemoved() ? null : describeLoss();
        poller.stop();
        if (loss != null) {
            throw loss;
        }
    }

    /** An application that has had a failure callback from a queue pair knows that its later requests fail too. */
    private @Nullable RdmaException describeLoss() {
        int lost = 0;
        QueuePair example = null;
        for (WorkQueue member : poller.table.all()) {
            if (member instanceof SendQueue sends
                    && sends.queuePair != null
                    && !sends.queuePair.health.failureDelivered) {
                int count = sends.countLost();
                lost += count;
                example = count > 0 ? sends.queuePair : example;
            }
        }
        if (example == null) {
            return null;
        }
        Failure cause = example.health.firstFailure();
        return new RdmaException(
                RdmaException.Reason.REQUEST_FAILED,
                "closed " + this + ", but " + (lost == 1 ? "1 send or write" : lost + " sends or writes") + " of "
                        + example + " had not completed, and may be lost"
                        + (cause == null ? "" : " (" + cause.message() + ")")
                        + ". Poll for the callbacks before the close, or raise -D" + Linger.PROPERTY);
    }

    @Override
    public String toString() {
        return "completion queue of " + capacity + " entries on " + context.info.name();
    }
}

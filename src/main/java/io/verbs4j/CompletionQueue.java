package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Limit;
import java.time.Duration;

/**
 * Where requests complete ({@code ibv_cq}). It belongs to its device. Closing it closes the queue pairs and shared
 * receive queues that use it, and drops the callbacks that are still owed.
 *
 * <p>Thread-safe. Callbacks run on the polling thread and never overlap: a poll that meets another finds nothing.
 * Polling
 * allocates nothing unless a request failed. A close does not wait for a poll on another thread, which may still make
 * the callbacks of its batch.
 */
public final class CompletionQueue extends Resource {
    /** What a poll returns once the queue is closed, or its device is gone and every callback has been made. */
    public static final int CLOSED = -1;

    final NativeCompletionQueue queue;
    final Poller poller;

    private final CompletionWait wait;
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

    static CompletionQueue create(Device device, int capacity, int vector) {
        NativeCompletionQueue queue = device.context.device.newCompletionQueue(capacity, vector);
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
     * Makes up to {@code limit} callbacks, sleeping until there is one to make ({@code ibv_req_notify_cq}, {@code
     * ibv_get_cq_event}).
     *
     * @return the number of callbacks, 0 if the time ran out, or {@link #CLOSED}, which a close brings at once
     */
    public int poll(CompletionHandler handler, int limit, Duration timeout) throws InterruptedException {
        return pollWaiting(handler, limit, timeout, false);
    }

    /**
     * Like {@link #poll(CompletionHandler, int, Duration)}, but only a solicited message or a failure is sure to end the
     * sleep. Other completions are delivered if they are there at the start, on waking, or when the time is up.
     */
    public int pollSolicited(CompletionHandler handler, int limit, Duration timeout) throws InterruptedException {
        return pollWaiting(handler, limit, timeout, true);
    }

    private int pollWaiting(CompletionHandler handler, int limit, Duration timeout, boolean solicitedOnly)
            throws InterruptedException {
        long deadline = Deadline.after(timeout);
        for (int attempt = 0; ; ) {
            if (Thread.interrupted()) {
                throw new InterruptedException("interrupted while waiting on " + this);
            }
            int count = poller.poll(handler, limit);
            if (count > 0 || count == CLOSED) {
                return count;
            }
            if (Deadline.nanosLeft(deadline) <= 0) {
                return 0;
            }
            if (count == Poller.BUSY) {
                Deadline.backOff(attempt++);
            } else {
                wait.sleep(deadline, solicitedOnly);
            }
        }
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

    /** Returns the {@code ibv_cq} or {@code IWVCompletionQueue} pointer. It is valid until the close; do not poll or free it. */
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
        destroy(queue);
    }

    @Override
    void discard() {
        poller.stop();
    }

    @Override
    public String toString() {
        return "completion queue of " + capacity + " entries on " + context.info.name();
    }
}

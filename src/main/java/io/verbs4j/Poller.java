package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Handles;
import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.model.RdmaException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Turns a completion queue's entries into callbacks.
 *
 * <p>The gate admits one polling thread, and shows whether it is in the native call. A control call raises {@link
 * #attention} and waits for that call to end; a poller that comes later sees the flag and stays out of the device. So
 * nobody ever waits for a handler.
 *
 * <p>The backlog holds what must be delivered before anything newer from the device: entries that a control call took
 * out, and the settlements of requests that the device will never complete.
 */
final class Poller {
    /** Another thread is polling, or a control call has the queue. */
    static final int BUSY = -2;

    private static final int AGAIN = -3;
    private static final int BATCH_CAPACITY = 64;

    private static final int FREE = 0;
    private static final int NATIVE = 1;
    private static final int DELIVERING = 2;
    private static final VarHandle GATE = Handles.field(MethodHandles.lookup(), "gate", int.class);

    private record Collected(CompletionBatch batch, int count) {}

    final QueueTable table = new QueueTable();

    /** The entries being delivered, from {@link #next} to {@link #count}. Only the gate's holder touches these. */
    CompletionBatch batch;

    private int next;
    private int count;
    private long deliveringThread;

    private volatile int gate;
    private volatile boolean attention;

    /** Set by a close. Read without synchronisation between callbacks, where only a handler's own close must show. */
    boolean stopped;

    private final CompletionQueue owner;
    private final NativeCompletionQueue queue;
    private final CompletionWait wait;

    /** Holds {@link Collected} entries, {@link Settlement}s and closed sharers. It also locks the two flags below. */
    private final Deque<Object> backlog = new ArrayDeque<>();

    private boolean excluded;
    private boolean ended;
    private @Nullable CompletionBatch spare;

    Poller(CompletionQueue owner, NativeCompletionQueue queue, CompletionWait wait) {
        this.owner = owner;
        this.queue = queue;
        this.wait = wait;
        batch = queue.newBatch(BATCH_CAPACITY);
    }

    /** Returns the number of callbacks, {@link CompletionQueue#CLOSED} or {@link #BUSY}. */
    int poll(CompletionHandler handler, int limit) {
        Objects.requireNonNull(handler, "handler");
        if (limit < 1) {
            throw new IllegalArgumentException("the limit of a poll must be at least 1, not " + limit);
        }
        int result = pollOnce(handler, limit);
        return result == AGAIN ? pollAgain(handler, limit) : result;
    }

    private int pollAgain(CompletionHandler handler, int limit) {
        int result = AGAIN;
        while (result == AGAIN) {
            result = pollOnce(handler, limit);
        }
        return result;
    }

    private int pollOnce(CompletionHandler handler, int limit) {
        if (!GATE.compareAndSet(this, FREE, NATIVE)) {
            return contended();
        }
        boolean left = false;
        try {
            boolean slow = attention;
            if (!slow && next == count) {
                int polled = batch.poll(Math.min(limit, BATCH_CAPACITY));
                if (polled == 0) {
                    GATE.setRelease(this, FREE);
                    left = true;
                    return 0;
                }
                accept(polled);
            }
            deliveringThread = Thread.currentThread().getId();
            GATE.setRelease(this, DELIVERING);
            int delivered;
            if (slow) {
                delivered = deliverBacklog(handler, limit);
            } else {
                // Setting up the loop costs as much as a callback, and latency is a matter of lone entries.
                delivered = count - next == 1 ? deliverNext(handler, limit) : deliver(handler, limit);
            }
            return delivered == 0 ? AGAIN : delivered;
        } finally {
            if (!left) {
                leave();
            }
        }
    }

    private void accept(int polled) {
        if (polled < 0) {
            throw new RdmaException(
                    RdmaException.Reason.OTHER,
                    "polling " + owner + " failed with code " + polled + "; see the kernel log, and close the queue");
        }
        next = 0;
        count = polled;
    }

    private boolean isDelivering() {
        return gate == DELIVERING && deliveringThread == Thread.currentThread().getId();
    }

    private int contended() {
        if (isDelivering()) {
            throw new IllegalStateException("a handler must not poll the queue that called it: " + owner);
        }
        return attention && stopped ? CompletionQueue.CLOSED : BUSY;
    }

    /** A close that found the gate taken leaves the clearing up to its holder, after a {@link Rendezvous}. */
    private void leave() {
        GATE.setRelease(this, FREE);
        if (attention && stopped) {
            discard();
        }
    }

    private int deliver(CompletionHandler handler, int limit) {
        int delivered = 0;
        while (next < count && delivered < limit && !stopped) {
            delivered += deliverNext(handler, limit - delivered);
        }
        return delivered;
    }

    private int deliverNext(CompletionHandler handler, int limit) {
        long id = batch.id(next);
        WorkQueue target = table.find(id);
        if (target == null) {
            next++;
            return 0;
        }
        return target.complete((int) id, next, handler, limit);
    }

    /** A queue calls this just before an entry's last callback, so that a handler which throws is not called twice. */
    void entryDone() {
        next++;
    }

    private int deliverBacklog(CompletionHandler handler, int limit) {
        Object item;
        synchronized (backlog) {
            item = backlog.peek();
            if (stopped || (ended && item == null && next == count)) {
                return CompletionQueue.CLOSED;
            }
            if (item == null && next == count) {
                attention = excluded;
                return excluded ? BUSY : 0;
            }
            if (next == count && item instanceof QueuePair sharer) {
                backlog.remove();
                table.removeSharer(sharer);
            } else if (next == count && item instanceof Collected collected) {
                backlog.remove();
                batch = collected.batch;
                accept(collected.count);
            }
        }
        if (next < count || !(item instanceof Settlement settlement)) {
            return deliver(handler, limit);
        }
        int delivered = settlement.queue().settle(settlement, handler, limit);
        if (delivered < limit && !stopped) {
            synchronized (backlog) {
                backlog.remove();
            }
            if (settlement.last()) {
                table.remove(settlement.queue());
            }
        }
        return delivered;
    }

    /** Runs a control call while no thread is in the native poll. The caller holds the device's lock. */
    void excluding(Runnable call) {
        synchronized (backlog) {
            excluded = true;
            attention = true;
        }
        try {
            awaitNativePoll();
            call.run();
        } finally {
            synchronized (backlog) {
                excluded = false;
            }
            wait.wake();
        }
    }

    private void awaitNativePoll() {
        for (int attempt = 0; gate == NATIVE; attempt++) {
            Deadline.backOff(attempt);
        }
    }

    /** Moves what the device has completed so far into the backlog. The caller holds the device's lock. */
    void collect() {
        excluding(() -> {
            int polled = BATCH_CAPACITY;
            // Other queues may keep completing, but nothing from before this call lies beyond one capacity.
            for (int total = 0; polled == BATCH_CAPACITY && total < owner.capacity(); total += polled) {
                CompletionBatch target = spare != null ? spare : queue.newBatch(BATCH_CAPACITY);
                polled = target.poll(BATCH_CAPACITY);
                spare = polled > 0 ? null : target;
                if (polled > 0) {
                    append(new Collected(target, polled));
                }
            }
        });
    }

    void settle(Settlement settlement) {
        append(settlement);
        wait.wake();
        if (stopped) {
            discardOrHandOver();
        }
    }

    /** Completions that are still to be delivered must find a closed queue pair that took from a shared queue. */
    void forgetSharer(QueuePair queuePair) {
        synchronized (backlog) {
            if (backlog.isEmpty() && gate == FREE && next == count) {
                table.removeSharer(queuePair);
            } else {
                append(queuePair);
            }
        }
    }

    private void append(Object item) {
        synchronized (backlog) {
            backlog.add(item);
            attention = true;
        }
    }

    /** Keeps pollers out of the device for good. They still get the backlog. */
    void end() {
        synchronized (backlog) {
            ended = true;
            attention = true;
        }
        awaitNativePoll();
    }

    /** Drops the callbacks that are still owed. Follows {@link #end}. */
    void stop() {
        synchronized (backlog) {
            stopped = true;
            attention = true;
        }
        discardOrHandOver();
    }

    private void discardOrHandOver() {
        Rendezvous.with(() -> gate == FREE || isDelivering());
        discard();
    }

    private void discard() {
        boolean more = true;
        while (more && GATE.compareAndSet(this, FREE, DELIVERING)) {
            deliveringThread = 0;
            for (Object item = take(); item != null; item = take()) {
                if (item instanceof Settlement settlement) {
                    settlement.queue().dropHolds();
                }
            }
            gate = FREE;
            synchronized (backlog) {
                more = !backlog.isEmpty();
            }
        }
    }

    private @Nullable Object take() {
        synchronized (backlog) {
            return backlog.poll();
        }
    }
}

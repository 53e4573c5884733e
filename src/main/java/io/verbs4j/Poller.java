package io.verbs4j;

import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.concurrent.AsymmetricFence;
import io.verbs4j.internal.concurrent.CompletionWait;
import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.model.RdmaException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Turns a completion queue's entries into callbacks.
 *
 * <p>The gate admits one polling thread. A control call raises {@link #attention} and waits for the native poll to end; a
 * poller that comes later sees the flag, and turns to the {@link Backlog} instead of the device.
 */
final class Poller extends Gate {
    /** Another thread is polling, or a control call has the queue. */
    static final int BUSY = -2;

    static final int BATCH_CAPACITY = 64;

    /**
     * Callbacks take turns with this many flyweights, so that one which was kept also throws during later callbacks. It is
     * a prime, so that it does not match the depth of an application's own ring.
     */
    private static final int FLYWEIGHTS = 13;

    private static final int NO_CALLBACK = -1;

    /** The entries being delivered, from {@link #next} to {@link #count}. */
    CompletionBatch batch;

    private int next;
    private int count;

    // The callback under way. Its queue is kept as a place in the table, since a store of a reference is not cheap.

    private int place;
    private int turn;
    int activeTurn = NO_CALLBACK;
    int slot;
    long token;

    /** The callback's entry in the batch, or -1 if the device reported nothing. */
    int index;

    /** Whether the callback is for a receive that succeeded. */
    boolean received;

    private volatile boolean attention;

    /** Set by a close, after which no callback starts. */
    volatile boolean stopped;

    final QueueTable table = new QueueTable();
    private final Completion[] flyweights = new Completion[FLYWEIGHTS];
    private @Nullable WorkQueue settling;

    private final CompletionQueue owner;
    private final NativeCompletionQueue queue;
    private final CompletionWait wait;

    /** Its monitor also guards the fields below, and every change of {@link #batch}. */
    private final Backlog backlog = new Backlog();

    private boolean excluded;
    private boolean ended;

    Poller(CompletionQueue owner, NativeCompletionQueue queue, CompletionWait wait) {
        this.owner = owner;
        this.queue = queue;
        this.wait = wait;
        for (int at = 0; at < FLYWEIGHTS; at++) {
            flyweights[at] = new Completion(this, at);
        }
        batch = queue.newBatch(BATCH_CAPACITY);
    }

    /** Returns the number of callbacks, {@link CompletionQueue#CLOSED} or {@link #BUSY}. */
    int poll(CompletionHandler handler, int limit) {
        Headroom.requireStack();
        Objects.requireNonNull(handler, "handler");
        if (limit < 1) {
            throw new IllegalArgumentException("the limit of a poll must be at least 1, not " + limit);
        }
        if (!tryEnter()) {
            return contended();
        }
        try {
            if (next == count && !fetch(limit)) {
                return attention ? pollSlowly(handler, limit) : 0;
            }
            // Setting up a loop costs as much as a callback, and latency is a matter of lone entries.
            int delivered = count - next == 1 && !stopped ? deliverNext(handler, limit) : deliver(handler, limit);
            return delivered > 0 ? delivered : pollSlowly(handler, limit);
        } finally {
            activeTurn = NO_CALLBACK;
            leaveGate();
        }
    }

    /** Polls the device, unless a control call wants attention, and says whether there are entries. */
    private boolean fetch(int limit) {
        int polled = 0;
        beginCall();
        try {
            if (!attention) {
                polled = batch.poll(limit < BATCH_CAPACITY ? limit : BATCH_CAPACITY);
                if (polled > 0) {
                    next = 0;
                    count = polled;
                    return true;
                }
            }
        } finally {
            endCall();
        }
        if (polled < 0) {
            throw pollFailed(polled);
        }
        return false;
    }

    private RdmaException pollFailed(int code) {
        return new RdmaException(
                RdmaException.Reason.OTHER,
                "polling " + owner + " failed with code " + code + "; see the kernel log, and close the queue");
    }

    private int contended() {
        if (isOwner()) {
            throw new IllegalStateException("a handler must not poll the queue that called it: " + owner);
        }
        return stopped ? CompletionQueue.CLOSED : BUSY;
    }

    /** Leaves the gate. If the queue was closed meanwhile, drops the backlog, which the closing thread could not do. */
    private void leaveGate() {
        leave();
        AsymmetricFence.light();
        if (stopped) {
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
        int at = next;
        long id = batch.id(at);
        WorkQueue target = table.find(id);
        if (target == null) {
            next = at + 1;
            return 0;
        }
        place = QueueTable.placeOf(id);
        index = at;
        received = false;
        return target.complete((int) id, at, handler, limit);
    }

    /** A queue calls this just before an entry's last callback, so that a handler which throws is not called twice. */
    void entryDone() {
        next++;
    }

    /** Returns the flyweight for a request's callback. */
    Completion nextCompletion(int requestSlot, long requestToken) {
        int now = turn;
        turn = now == FLYWEIGHTS - 1 ? 0 : now + 1;
        activeTurn = now;
        slot = requestSlot;
        token = requestToken;
        return flyweights[now];
    }

    /** Returns the queue of the callback under way. */
    WorkQueue currentQueue() {
        return Objects.requireNonNull(place < 0 ? settling : table.at(place));
    }

    /** Returns the queue pair of the request being delivered. That of a shared receive is known only from its entry. */
    @Nullable
    QueuePair queuePairOf(WorkQueue target) {
        return target.queuePair != null || index < 0 ? target.queuePair : table.sharer(batch.queuePairTag(index));
    }

    /** Goes through the entries that are left, the backlog and the device, until one of them gives a callback. */
    private int pollSlowly(CompletionHandler handler, int limit) {
        while (!stopped) {
            int delivered;
            if (next < count || fetch(limit)) {
                delivered = deliver(handler, limit);
            } else if (attention) {
                delivered = deliverBacklog(handler, limit);
            } else {
                return 0;
            }
            if (delivered != 0) {
                return delivered;
            }
        }
        return CompletionQueue.CLOSED;
    }

    /** Works on the first item. Returns as {@link #poll} does, but 0 means that the caller should go on. */
    private int deliverBacklog(CompletionHandler handler, int limit) {
        Backlog.Item item;
        synchronized (backlog) {
            item = backlog.first();
            if (item == null) {
                attention = excluded || ended;
                return ended ? CompletionQueue.CLOSED : excluded ? BUSY : 0;
            }
            if (item instanceof Backlog.Collected collected) {
                next = 0;
                count = collected.count;
                batch = backlog.swap(collected, batch);
                return 0;
            }
        }
        int delivered = 0;
        if (item instanceof Backlog.ClosedSharer closed) {
            table.removeSharer(closed.queuePair);
        } else if (item instanceof Backlog.Settlement settlement) {
            settling = settlement.queue;
            place = -1;
            index = -1;
            received = false;
            delivered = settlement.queue.settle(settlement, handler, limit);
            settling = null;
            if (stopped || (delivered == limit && settlement.queue.outstanding() > 0)) {
                return delivered;
            }
            if (settlement.isLast()) {
                table.remove(settlement.queue);
            }
        }
        synchronized (backlog) {
            backlog.remove(item);
        }
        return delivered;
    }

    /** Says whether a poll may find something, and takes nothing away from it. */
    boolean mayHaveWork() {
        Headroom.requireStack();
        if (!tryEnter()) {
            return true;
        }
        try {
            return stopped || next < count || fetch(BATCH_CAPACITY) || (attention && hasBacklog());
        } finally {
            leaveGate();
        }
    }

    private boolean hasBacklog() {
        synchronized (backlog) {
            attention = backlog.first() != null || excluded || ended;
            return attention || fetch(BATCH_CAPACITY);
        }
    }

    /** Says whether every poll from now on returns {@link CompletionQueue#CLOSED}. */
    boolean isFinished() {
        synchronized (backlog) {
            return stopped || (ended && backlog.first() == null && next == count);
        }
    }

    /** Runs a query from inside a poll, unless the device is being closed. A close waits for it. */
    void queryDevice(Runnable query) {
        beginCall();
        try {
            synchronized (backlog) {
                if (ended) {
                    return;
                }
            }
            query.run();
        } finally {
            endCall();
        }
    }

    // Control calls, under the device's lock

    /** Runs a call while no thread is in the native poll. */
    void excluding(Runnable call) {
        synchronized (backlog) {
            excluded = true;
            attention = true;
        }
        try {
            awaitCall();
            call.run();
        } finally {
            synchronized (backlog) {
                excluded = false;
            }
            wait.signal();
        }
    }

    /** Moves what the device has completed so far into the backlog, and lets the send queues see it. */
    void collect() {
        excluding(() -> {
            synchronized (backlog) {
                table.preview(batch, count);
            }
            int polled = BATCH_CAPACITY;
            // Other queues may keep completing, but nothing from before this call lies beyond one capacity.
            for (int total = 0; polled == BATCH_CAPACITY && total < owner.capacity(); total += polled) {
                synchronized (backlog) {
                    polled = backlog.collect(queue, table);
                }
            }
        });
    }

    /** Adds to the backlog. Any thread may call it, also without the device's lock. */
    void append(Backlog.Item item) {
        synchronized (backlog) {
            backlog.add(item);
            attention = true;
        }
        if (stopped) {
            synchronizeWithOwner();
            discard();
        }
        wait.signal();
    }

    /** Fails what is left on a queue that the device no longer has. Its buffers are let go now, unless a poll is about to. */
    void queueClosed(WorkQueue closed) {
        boolean entered = tryEnter();
        try {
            if (entered && closed.outstanding() == 0) {
                table.remove(closed);
            } else {
                append(Backlog.Settlement.ofClosed(closed));
                if (isOwner()) {
                    closed.releaseAllHolds();
                }
            }
        } finally {
            if (entered) {
                leaveGate();
            }
        }
    }

    /** Forgets a queue pair that took from a shared receive queue, once no entry can name it. */
    void sharerClosed(QueuePair queuePair) {
        if (tryEnter()) {
            try {
                synchronized (backlog) {
                    if (next == count && !backlog.hasEntries()) {
                        table.removeSharer(queuePair);
                        return;
                    }
                }
            } finally {
                leaveGate();
            }
        }
        append(new Backlog.ClosedSharer(queuePair));
    }

    /** Keeps pollers out of the device for good. They still get the backlog. */
    void end() {
        synchronized (backlog) {
            ended = true;
            attention = true;
        }
        awaitCall();
    }

    /** Drops the callbacks that are still owed. Follows {@link #end}. */
    void stop() {
        stopped = true;
        synchronizeWithOwner();
        discard();
    }

    /** Does nothing if another thread is inside, since that one comes here when it leaves. */
    private void discard() {
        boolean more = true;
        while (more && tryEnter()) {
            try {
                while (discardFirst()) {}
            } finally {
                leave();
            }
            synchronized (backlog) {
                more = backlog.first() != null;
            }
        }
    }

    private boolean discardFirst() {
        Backlog.Item item;
        synchronized (backlog) {
            item = backlog.first();
            if (item == null) {
                next = 0;
                count = 0;
                batch.free();
                backlog.freeSpare();
                return false;
            }
        }
        if (item instanceof Backlog.Settlement settlement) {
            settlement.queue.dropCallbacks();
            table.remove(settlement.queue);
        } else if (item instanceof Backlog.Collected collected) {
            collected.batch.free();
        }
        synchronized (backlog) {
            backlog.remove(item);
        }
        return true;
    }
}

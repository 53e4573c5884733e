package io.verbs4j.internal.pool;

import io.verbs4j.internal.base.Reclaimer;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** Decides when a full pool asks for a garbage collection: only if some of its slots are waiting for one. Thread-safe. */
final class CollectionRequests {
    private static final long SHORTEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long LONGEST_PAUSE = TimeUnit.SECONDS.toNanos(30);

    private final AtomicInteger waiting = new AtomicInteger();
    private final AtomicLong arrivals = new AtomicLong();

    private volatile long arrivalsAtLast;
    private volatile long nextAt;
    private volatile long pause = SHORTEST_PAUSE;

    void loanAwaits() {
        waiting.incrementAndGet();
        arrivals.incrementAndGet();
    }

    void loanReturned() {
        waiting.decrementAndGet();
    }

    /** Returns the number of loans that wait for the collector. */
    int waiting() {
        return waiting.get();
    }

    /** Returns the number of loans that have ever begun to wait. */
    long arrivals() {
        return arrivals.get();
    }

    /**
     * Collects if that may free a slot. Slots that a collection has already failed to free are tried again after a pause
     * that doubles, unless the caller insists: a view that is kept for good must not make each try a collection.
     */
    void collect(boolean insist) {
        long seen = arrivals.get();
        boolean news = seen != arrivalsAtLast;
        if (waiting.get() > 0 && (insist || news || System.nanoTime() - nextAt >= 0)) {
            Reclaimer.collect();
            long next = news ? SHORTEST_PAUSE : Math.min(2 * pause, LONGEST_PAUSE);
            pause = next;
            nextAt = System.nanoTime() + next;
            arrivalsAtLast = seen;
        }
    }
}

package io.verbs4j.internal.transport;

import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.base.Threads;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The one thread that gives all links their sense of time. It visits a busy link at every tick, and a resting one at every
 * tenth, so that idle connections cost next to nothing. It ends with the last link.
 */
final class Ticker {
    static final int MILLIS = 100;
    static final int REST_TICKS = 10;

    private static final long NANOS = MILLIS * 1_000_000L;
    private static final String FAILED = "cannot look after a connection";
    private static final Set<Link> LINKS = ConcurrentHashMap.newKeySet();
    private static final Set<Link> BUSY = ConcurrentHashMap.newKeySet();
    private static @Nullable Thread thread;

    private Ticker() {}

    static synchronized void add(Link link) {
        if (thread == null) {
            Thread fresh = Threads.daemon(Ticker::run, "verbs4j-heartbeat");
            fresh.start();
            thread = fresh;
        }
        LINKS.add(link);
        BUSY.add(link);
        LockSupport.unpark(thread);
    }

    static synchronized void remove(Link link) {
        LINKS.remove(link);
        BUSY.remove(link);
        if (LINKS.isEmpty() && thread != null) {
            LockSupport.unpark(thread);
        }
    }

    private static synchronized boolean isNeeded() {
        thread = LINKS.isEmpty() ? null : thread;
        return thread != null;
    }

    private static synchronized void setBusy(Link link, boolean busy) {
        if (!busy) {
            BUSY.remove(link);
        } else if (LINKS.contains(link)) {
            BUSY.add(link);
        }
    }

    private static void run() {
        for (int tick = 0; isNeeded(); ) {
            try {
                tick = (tick + sleep(REST_TICKS - tick)) % REST_TICKS;
                (tick == 0 ? LINKS : BUSY).forEach(Ticker::visit);
            } catch (OutOfMemoryError e) {
                // Only the end of the last link ends this thread.
            }
        }
    }

    /** Sleeps for one tick, or for up to {@code most} while all links rest. Returns how many have passed. */
    private static int sleep(int most) {
        long start = System.nanoTime();
        while (true) {
            long slept = System.nanoTime() - start;
            long wanted = BUSY.isEmpty() && !LINKS.isEmpty() ? most * NANOS : NANOS;
            if (slept >= wanted) {
                return (int) Math.min(most, slept / NANOS);
            }
            LockSupport.parkNanos(wanted - slept);
            Thread.interrupted();
        }
    }

    private static void visit(Link link) {
        try {
            boolean wasBusy = BUSY.contains(link);
            if (link.tick(wasBusy ? 1 : REST_TICKS) != wasBusy) {
                setBusy(link, !wasBusy);
            }
        } catch (RuntimeException | Error e) {
            Log.warning(FAILED, e);
        }
    }
}

package io.verbs4j.internal.transport;

import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.base.Threads;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The one thread that gives all links their sense of time. It visits a busy link at every tick. A link that nobody uses
 * rests until its next deadline, and costs nothing meanwhile. The thread ends with the last link.
 */
final class Ticker {
    static final int MILLIS = 100;

    private static final String FAILED = "cannot look after a connection";
    private static final Set<Attendant> BUSY = ConcurrentHashMap.newKeySet();

    /** By the tick at which they are due. The class's monitor guards it, and each change of {@link Attendant#restsUntil}. */
    private static final Map<Long, Set<Attendant>> RESTING = new HashMap<>();

    private static boolean running;

    /** It counts ticks and not time, so that a pause of this JVM is not held against any peer. */
    private static volatile long now;

    private Ticker() {}

    static long now() {
        return now;
    }

    static synchronized void add(Attendant link) {
        if (!running) {
            Threads.daemon(Ticker::run, "verbs4j-heartbeat").start();
            running = true;
        }
        BUSY.add(link);
    }

    static synchronized void remove(Attendant link) {
        endRest(link);
        BUSY.remove(link);
    }

    /** Leaves a busy link alone until a tick, or until {@link #endRest}. */
    static synchronized void rest(Attendant link, long until) {
        if (until > now + 1 && BUSY.contains(link)) {
            RESTING.computeIfAbsent(until, tick -> new HashSet<>()).add(link);
            link.restsUntil = until;
            BUSY.remove(link);
        }
    }

    static synchronized void endRest(Attendant link) {
        Set<Attendant> due = RESTING.get(link.restsUntil);
        if (due != null) {
            BUSY.add(link);
            if (due.remove(link) && due.isEmpty()) {
                RESTING.remove(link.restsUntil);
            }
            link.restsUntil = 0;
        }
    }

    private static synchronized boolean isNeeded() {
        running = !BUSY.isEmpty() || !RESTING.isEmpty();
        return running;
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // under the monitor
    private static synchronized void advance() {
        Set.copyOf(RESTING.getOrDefault(now + 1, Set.of())).forEach(Ticker::endRest);
        now++;
    }

    private static void run() {
        while (isNeeded()) {
            try {
                Thread.sleep(MILLIS);
                advance();
                BUSY.forEach(Ticker::tick);
            } catch (InterruptedException | OutOfMemoryError e) {
                // Only the end of the last link ends this thread.
            }
        }
    }

    private static void tick(Attendant link) {
        try {
            link.tick();
        } catch (RuntimeException | Error e) {
            Log.warning(FAILED, e);
        }
    }
}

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
    private static boolean endingAllRests;

    /** It counts ticks and not time, so that a pause of this JVM is not held against any peer. */
    private static volatile long now;

    private Ticker() {}

    static long now() {
        return now;
    }

    static synchronized void add(Attendant link) {
        if (!running) {
            Threads.repeating(Ticker::step, "verbs4j-heartbeat").start();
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
        try {
            Set<Attendant> due = RESTING.get(link.restsUntil);
            if (due != null) {
                BUSY.add(link);
                if (due.remove(link) && due.isEmpty()) {
                    RESTING.remove(link.restsUntil);
                }
                link.restsUntil = 0;
            }
        } catch (Error e) {
            endAllRestsSoon();
            throw e;
        }
    }

    /** Follows an error that may have left a link at rest although it has work. It takes no heap. */
    static synchronized void endAllRestsSoon() {
        endingAllRests = true;
    }

    private static synchronized boolean isNeeded() {
        running = !BUSY.isEmpty() || !RESTING.isEmpty();
        return running;
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // under the monitor
    private static synchronized void advance() {
        if (endingAllRests) {
            for (long tick : Set.copyOf(RESTING.keySet())) {
                endRests(tick);
            }
            endingAllRests = false;
        }
        endRests(now + 1);
        now++;
    }

    private static void endRests(long tick) {
        Set.copyOf(RESTING.getOrDefault(tick, Set.of())).forEach(Ticker::endRest);
        // A rest that could not begin for lack of memory leaves an empty set.
        RESTING.remove(tick);
    }

    private static boolean step() {
        if (!isNeeded()) {
            return false;
        }
        try {
            Thread.sleep(MILLIS);
            advance();
            BUSY.forEach(Ticker::tick);
        } catch (InterruptedException e) {
            // Only the end of the last link ends this thread.
        }
        return true;
    }

    private static void tick(Attendant link) {
        try {
            link.tick();
        } catch (RuntimeException | Error e) {
            Log.warning(FAILED, e);
        }
    }
}

package io.verbs4j.internal.transport;

import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.base.Threads;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The one thread that gives all links their sense of time. It ends with the last of them. */
final class Ticker {
    static final int MILLIS = 100;

    private static final String FAILED = "cannot look after a connection";
    private static final Set<Link> LINKS = ConcurrentHashMap.newKeySet();
    private static boolean running;

    private Ticker() {}

    static synchronized void add(Link link) {
        if (!running) {
            Threads.daemon(Ticker::run, "verbs4j-heartbeat").start();
            running = true;
        }
        LINKS.add(link);
    }

    static void remove(Link link) {
        LINKS.remove(link);
    }

    private static synchronized boolean isNeeded() {
        running = !LINKS.isEmpty();
        return running;
    }

    private static void run() {
        while (isNeeded()) {
            try {
                Thread.sleep(MILLIS);
                LINKS.forEach(Ticker::tick);
            } catch (InterruptedException | OutOfMemoryError e) {
                // Only the end of the last link ends this thread.
            }
        }
    }

    private static void tick(Link link) {
        try {
            link.tick();
        } catch (RuntimeException | Error e) {
            Log.warning(FAILED, e);
        }
    }
}

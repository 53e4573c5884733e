package io.verbs4j.internal.base;

import java.util.concurrent.TimeUnit;

/** Makes and joins the library's own threads. */
public final class Threads {
    private Threads() {}

    /** Returns a thread that is not yet started, does not keep the JVM alive, and inherits no thread-local values. */
    public static Thread daemon(Runnable task, String name) {
        Thread thread = new Thread(null, task, name, 0, false);
        thread.setDaemon(true);
        return thread;
    }

    /** Waits for a thread until a {@link Deadline}. An interrupt ends the wait, and stays set. */
    public static void join(Thread thread, long deadline) {
        try {
            TimeUnit.NANOSECONDS.timedJoin(thread, Deadline.nanosLeft(deadline));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}

package io.verbs4j.internal.concurrent;

import io.verbs4j.internal.base.Log;
import org.jspecify.annotations.Nullable;

/**
 * Work that needs a device's lock, handed to its event thread by code that must not take that lock, or must not wait.
 * Handing over allocates nothing, so a failure path can always do it. Thread-safe.
 */
public final class DeferredWork {
    /** What a task returns when it need not run again. */
    public static final int DONE = Integer.MAX_VALUE;

    private static final int RETRY_MILLIS = 20;
    private static final String FAILED = "cannot finish a device's deferred work";

    /** One piece of work, which can be scheduled any number of times. */
    public abstract static class Task {
        private @Nullable Task next;
        private boolean scheduled;

        /**
         * Runs under the device's lock, and returns the most milliseconds until it must run again, or {@link #DONE}. It
         * may be run sooner than that. After an {@link Error} it is run again.
         */
        protected abstract int run();
    }

    private final Runnable wake;
    private @Nullable Task first;
    private boolean stopped;

    /** Takes the way to wake the event thread, which must not allocate. */
    public DeferredWork(Runnable wake) {
        this.wake = wake;
    }

    /** Has a task run soon, and says whether it will: once the device has ended, nothing runs. */
    public synchronized boolean schedule(Task task) {
        if (!stopped && link(task)) {
            wake.run();
        }
        return !stopped;
    }

    private synchronized boolean link(Task task) {
        if (task.scheduled) {
            return false;
        }
        task.scheduled = true;
        task.next = first;
        first = task;
        return true;
    }

    /** Runs the scheduled tasks, and returns the most milliseconds until it must be called again. */
    public int runAll() {
        Task task;
        synchronized (this) {
            task = first;
            first = null;
        }
        int soonest = DONE;
        while (task != null) {
            Task current = task;
            synchronized (this) {
                task = current.next;
                current.next = null;
                current.scheduled = false;
            }
            int again = attempt(current);
            if (again != DONE) {
                link(current);
                soonest = Math.min(soonest, again);
            }
        }
        return soonest;
    }

    private static int attempt(Task task) {
        try {
            return task.run();
        } catch (RuntimeException e) {
            Log.warning(FAILED, e);
            return DONE;
        } catch (Error shortage) {
            return RETRY_MILLIS;
        }
    }

    /** Takes no more tasks, and no longer wakes the event thread. Those that are scheduled can still be run. */
    public synchronized void stop() {
        stopped = true;
    }
}

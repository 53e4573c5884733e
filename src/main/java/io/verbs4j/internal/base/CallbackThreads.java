package io.verbs4j.internal.base;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The threads that run listeners and complete futures, away from every lock. They end when idle.
 *
 * <p>Tasks run one after another for as long as they are quick. When one stalls, a spare thread carries on with the
 * rest. So the number of threads follows the number of callbacks that are blocked, and none of those holds up another.
 */
public final class CallbackThreads {
    private static final long STALL_NANOS = TimeUnit.MILLISECONDS.toNanos(20);
    private static final long IDLE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final int MOST_SPARES = 2;

    private static final String FAILED = "a callback failed";

    /** Also the lock for the fields below. */
    private static final Queue<Runnable> TASKS = new ConcurrentLinkedQueue<>();

    /** The threads that are not in a task. There is at least one while tasks wait. */
    private static int spares;

    /** The thread that started the latest task, until that ends. */
    private static @Nullable Thread leader;

    private static long stallsAt;

    private CallbackThreads() {}

    /** Runs a task soon. If this throws, for lack of memory or threads, the task will not run. */
    public static void execute(Runnable task) {
        synchronized (TASKS) {
            keepSpare();
            TASKS.add(task);
            TASKS.notifyAll();
        }
    }

    /** As {@link #execute}, but runs the task again whenever it runs out of memory, so it must be safe to repeat. */
    public static void executeUntilDone(Runnable task) {
        execute(() -> untilDone(task));
    }

    private static void untilDone(Runnable task) {
        while (true) {
            try {
                task.run();
                return;
            } catch (OutOfMemoryError shortage) {
                LockSupport.parkNanos(STALL_NANOS);
            }
        }
    }

    private static void keepSpare() {
        if (spares == 0) {
            Threads.daemon(CallbackThreads::work, "verbs4j-notify").start();
            spares++;
        }
    }

    private static void work() {
        for (Runnable task = next(false); task != null; task = next(true)) {
            try {
                task.run();
            } catch (Throwable e) {
                Log.warning(FAILED, e);
            }
        }
    }

    /** Returns null when the thread is no longer needed. */
    private static @Nullable Runnable next(boolean afterTask) {
        synchronized (TASKS) {
            spares += afterTask ? 1 : 0;
            if (leader == Thread.currentThread()) {
                leader = null;
            }
            boolean needed = awaitTurn();
            spares--;
            if (!needed) {
                return null;
            }
            leader = Thread.currentThread();
            stallsAt = System.nanoTime() + STALL_NANOS;
            Runnable task = TASKS.remove();
            try {
                if (!TASKS.isEmpty()) {
                    keepSpare();
                }
            } catch (OutOfMemoryError noThread) {
                // This thread takes the other tasks when it is done.
            }
            // An interrupt that one callback left behind is not meant for the next.
            Thread.interrupted();
            return task;
        }
    }

    private static boolean awaitTurn() {
        long idleAt = System.nanoTime() + IDLE_NANOS;
        while (true) {
            boolean idle = TASKS.isEmpty();
            long wait = idle ? Deadline.nanosLeft(idleAt) : leader == null ? 0 : Deadline.nanosLeft(stallsAt);
            if (wait <= 0) {
                return !idle;
            }
            if (spares > MOST_SPARES) {
                return false;
            }
            try {
                TimeUnit.NANOSECONDS.timedWait(TASKS, wait);
            } catch (InterruptedException | OutOfMemoryError leftByACallback) {
                // Only idleness ends these threads.
            }
        }
    }
}

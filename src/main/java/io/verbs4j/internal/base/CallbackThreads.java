package io.verbs4j.internal.base;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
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

    /** Also the lock for the fields below. */
    private static final Queue<Runnable> TASKS = new ArrayDeque<>();

    /** The threads that are not in a task. There is at least one while tasks wait. */
    private static int spares;

    /** The thread that started the latest task, until that ends. */
    private static @Nullable Thread leader;

    private static long stallsAt;

    private CallbackThreads() {}

    /** The task must not throw. */
    public static void execute(Runnable task) {
        synchronized (TASKS) {
            TASKS.add(task);
            keepSpare();
            TASKS.notifyAll();
        }
    }

    private static void keepSpare() {
        if (spares == 0 && !TASKS.isEmpty()) {
            Threads.daemon(CallbackThreads::work, "verbs4j-notify").start();
            spares++;
        }
    }

    private static void work() {
        for (Runnable task = next(false); task != null; task = next(true)) {
            task.run();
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
            keepSpare();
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
            } catch (InterruptedException leftByACallback) {
                // Only idleness ends these threads.
            }
        }
    }

    /**
     * Returns the application's copy of a future that the library completes under its lock.
     *
     * @param unwanted takes a result that arrives after the application has cancelled or completed its copy
     */
    @SuppressWarnings("FutureReturnValueIgnored") // the outcome goes to the copy
    public static <T> CompletableFuture<T> relay(CompletableFuture<T> inner, Consumer<T> unwanted) {
        CompletableFuture<T> outer = new CompletableFuture<>();
        inner.whenComplete((value, failure) -> execute(() -> {
            if (failure != null) {
                outer.completeExceptionally(failure);
            } else if (!outer.complete(value)) {
                unwanted.accept(value);
            }
        }));
        return outer;
    }
}

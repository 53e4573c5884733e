package io.verbs4j;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** The few threads that run listeners and complete futures, away from every lock. They end when idle. */
final class Notifier {
    private static final int THREADS = 4;
    private static final ThreadPoolExecutor EXECUTOR = new ThreadPoolExecutor(
            THREADS,
            THREADS,
            500,
            TimeUnit.MILLISECONDS,
            new LinkedBlockingQueue<>(),
            task -> daemon(task, "verbs4j-notify"));

    static {
        EXECUTOR.allowCoreThreadTimeOut(true);
    }

    private Notifier() {}

    static Thread daemon(Runnable task, String name) {
        Thread thread = new Thread(null, task, name, 0, false);
        thread.setDaemon(true);
        return thread;
    }

    static void execute(Runnable task) {
        EXECUTOR.execute(task);
    }

    /**
     * Returns the application's copy of a future that the library completes under its lock.
     *
     * @param unwanted takes a result that arrives after the application has cancelled or completed its copy
     */
    @SuppressWarnings("FutureReturnValueIgnored") // the outcome goes to the copy
    static <T> CompletableFuture<T> relay(CompletableFuture<T> inner, Consumer<T> unwanted) {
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

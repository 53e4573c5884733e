package io.verbs4j.internal.pool;

import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.base.Threads;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The allocations that wait for room in one pool, served in order by a thread that exists while there are any. So the
 * thread that frees a slot, which may be polling, does no more than unpark that one. Thread-safe.
 */
@SuppressWarnings("CollectionUndefinedEquality") // a CompletableFuture equals only itself
final class Waiters<B> {
    /** How long the thread waits for a new allocation before it ends, and for a slot before it looks again. */
    private static final long PATIENCE_MILLIS = 200;

    /** Each future with its attempt to lend, which returns null while there is no room. Guarded by {@code this}. */
    private final Map<CompletableFuture<B>, Supplier<@Nullable B>> queue = new LinkedHashMap<>();

    private final Consumer<B> close;
    private boolean running;

    /** The thread, while it has an allocation to serve. */
    private volatile @Nullable Thread server;

    Waiters(Consumer<B> close) {
        this.close = close;
    }

    void wake() {
        Thread thread = server;
        if (thread != null) {
            LockSupport.unpark(thread);
        }
    }

    synchronized boolean isEmpty() {
        return queue.isEmpty();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // the action cannot fail
    synchronized CompletableFuture<B> add(Supplier<@Nullable B> attempt) {
        if (!running) {
            Threads.repeating(this::step, "verbs4j-pool").start();
            running = true;
        }
        CompletableFuture<B> future = new CompletableFuture<>();
        // A future that the application cancels leaves the queue at once.
        future.whenComplete((buffer, failure) -> remove(future));
        queue.put(future, attempt);
        notifyAll();
        return future;
    }

    private synchronized void remove(CompletableFuture<B> future) {
        if (queue.remove(future) != null) {
            wake();
        }
    }

    /** Tries the first allocation, and says whether the thread is still needed. */
    private boolean step() {
        try {
            Map.Entry<CompletableFuture<B>, Supplier<@Nullable B>> first = awaitFirst();
            if (first == null) {
                return false;
            }
            if (!serve(first.getKey(), first.getValue())) {
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(PATIENCE_MILLIS));
                Thread.interrupted();
            }
        } catch (InterruptedException e) {
            // Only an empty queue ends this thread.
        }
        return true;
    }

    @SuppressWarnings("WaitNotInLoop") // an early wake-up only ends the thread sooner
    private synchronized Map.@Nullable Entry<CompletableFuture<B>, Supplier<@Nullable B>> awaitFirst()
            throws InterruptedException {
        if (queue.isEmpty()) {
            server = null;
            wait(PATIENCE_MILLIS);
        }
        if (queue.isEmpty()) {
            running = false;
            return null;
        }
        server = Thread.currentThread();
        return queue.entrySet().iterator().next();
    }

    /** Returns false if there is no room yet. The application's stages run on other threads, since they may block. */
    private boolean serve(CompletableFuture<B> future, Supplier<@Nullable B> attempt) {
        B buffer;
        try {
            buffer = attempt.get();
        } catch (RuntimeException e) {
            CallbackThreads.executeUntilDone(() -> future.completeExceptionally(e));
            remove(future);
            return true;
        }
        if (buffer == null) {
            return false;
        }
        try {
            CallbackThreads.executeUntilDone(() -> {
                // The result of complete would mislead a second try, which finds the future completed by the first.
                future.complete(buffer);
                if (future.isCompletedExceptionally() || future.join() != buffer) {
                    close.accept(buffer);
                }
            });
        } catch (VirtualMachineError e) {
            close.accept(buffer);
            throw e;
        }
        remove(future);
        return true;
    }
}

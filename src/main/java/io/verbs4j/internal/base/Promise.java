package io.verbs4j.internal.base;

import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * An outcome that the library may settle under a lock, because settling runs no code of the application. The first
 * outcome stays. Settling again only repeats the telling, which an error of the JVM may have cut short. Thread-safe.
 *
 * @param <T> the type of the value
 */
@SuppressWarnings("CollectionUndefinedEquality") // futures are told apart by identity
public final class Promise<T> {
    private final CountDownLatch settled = new CountDownLatch(1);
    private final Set<CompletableFuture<T>> futures = ConcurrentHashMap.newKeySet(0);
    private volatile @Nullable T value;
    private volatile @Nullable RuntimeException failure;

    /** Settles with a value, and says whether that value is the outcome. */
    @SuppressWarnings("ReferenceEquality") // the very object
    public boolean succeed(T result) {
        settle(result, null);
        return value == result;
    }

    public void fail(RuntimeException cause) {
        settle(null, cause);
    }

    private void settle(@Nullable T result, @Nullable RuntimeException cause) {
        synchronized (this) {
            if (!isSettled()) {
                value = result;
                failure = cause;
            }
        }
        settled.countDown();
        futures.forEach(this::tell);
    }

    public boolean isSettled() {
        return value != null || failure != null;
    }

    /** Returns the value, if that is the outcome. */
    public Optional<T> value() {
        return Optional.ofNullable(value);
    }

    /** Waits until a {@link Deadline}, and says whether there is an outcome. A virtual thread parks. */
    public boolean await(long deadline) throws InterruptedException {
        return isSettled() || settled.await(Deadline.nanosLeft(deadline), TimeUnit.NANOSECONDS);
    }

    /** Returns the value of a settled promise, or throws its failure with the caller's stack. */
    public T get() {
        RuntimeException cause = failure;
        if (cause != null) {
            cause.fillInStackTrace();
            throw cause;
        }
        return value().orElseThrow();
    }

    /** Returns a new future, which a callback thread completes. It is forgotten at once if it is cancelled. */
    @SuppressWarnings("FutureReturnValueIgnored") // it only watches for a cancel
    public CompletableFuture<T> newFuture() {
        CompletableFuture<T> future = new CompletableFuture<>();
        future.whenComplete((result, cause) -> futures.remove(future));
        futures.add(future);
        if (isSettled()) {
            tell(future);
        }
        return future;
    }

    private void tell(CompletableFuture<T> future) {
        CallbackThreads.executeUntilDone(() -> {
            RuntimeException cause = failure;
            if (cause != null) {
                future.completeExceptionally(cause);
            } else {
                future.complete(value);
            }
        });
        futures.remove(future);
    }
}

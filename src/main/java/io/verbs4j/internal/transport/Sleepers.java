package io.verbs4j.internal.transport;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.model.RequestFailure;
import java.time.Duration;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/**
 * The threads that wait for one link. The first sleeps on the completion queue itself, so that a lone waiter costs no
 * hand-over. The others wait for it. Guarded by the link's lock.
 */
final class Sleepers implements CompletionHandler {
    private final ReentrantLock lock;
    private final Condition changed;
    private final CompletionQueue completions;
    private final CompletionHandler handler;
    private boolean hasLeader;
    private int followers;

    Sleepers(ReentrantLock lock, CompletionQueue completions, CompletionHandler handler) {
        this.lock = lock;
        this.completions = completions;
        this.handler = handler;
        changed = lock.newCondition();
    }

    boolean any() {
        return hasLeader || followers > 0;
    }

    /** Returns what its poll returned, or 0. The caller holds the lock once, and looks at its own condition again. */
    @SuppressWarnings({"WaitNotInLoop", "LockNotBeforeTry"}) // the loop is the caller's, and so is the lock
    int await(long nanos, boolean ended) throws InterruptedException {
        if (hasLeader || ended) {
            followers++;
            try {
                changed.awaitNanos(nanos);
                return 0;
            } finally {
                followers--;
            }
        }
        hasLeader = true;
        lock.unlock();
        try {
            return completions.poll(this, Outbound.DEPTH + Credits.RECEIVES, Duration.ofNanos(nanos));
        } finally {
            lock.lock();
            hasLeader = false;
            changed.signalAll();
        }
    }

    void wake() {
        if (hasLeader) {
            completions.wakeup();
        }
        if (followers > 0) {
            changed.signalAll();
        }
    }

    @Override
    public void onSuccess(Completion completion) {
        lock.lock();
        try {
            handler.onSuccess(completion);
        } finally {
            lock.unlock();
        }
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        lock.lock();
        try {
            handler.onFailure(completion, failure);
        } finally {
            lock.unlock();
        }
    }
}

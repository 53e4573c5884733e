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
    static final int POLL_LIMIT = Outbound.DEPTH + Credits.RECEIVES;

    private final ReentrantLock lock;
    private final Condition changed;
    private final CompletionQueue completions;
    private final CompletionHandler handler;
    private boolean hasLeader;
    private int followers;
    private int spinners;

    /** Counts the calls of {@link #wake} that spinning threads must notice. */
    private volatile int changes;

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
            return completions.poll(this, POLL_LIMIT, Duration.ofNanos(nanos));
        } finally {
            relock();
            hasLeader = false;
            changed.signalAll();
        }
    }

    /** As {@link #await}, but it polls that many times at most, and never sleeps. */
    int spin(int turns) {
        int seen = changes;
        int count = 0;
        spinners++;
        lock.unlock();
        try {
            for (int turn = 0; count == 0 && turn < turns && changes == seen; turn++) {
                count = completions.poll(this, POLL_LIMIT);
            }
            return count;
        } finally {
            relock();
            spinners--;
        }
    }

    /** The first callback of a poll takes the lock back, and the caller keeps it. */
    @SuppressWarnings("LockNotBeforeTry") // the caller of await or spin unlocks
    private void relock() {
        if (!lock.isHeldByCurrentThread()) {
            lock.lock();
        }
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // written under the lock
    void wake() {
        if (spinners > 0) {
            changes++;
        }
        if (hasLeader) {
            completions.wakeup();
        }
        if (followers > 0) {
            changed.signalAll();
        }
    }

    @Override
    public void onSuccess(Completion completion) {
        relock();
        handler.onSuccess(completion);
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        relock();
        handler.onFailure(completion, failure);
    }
}

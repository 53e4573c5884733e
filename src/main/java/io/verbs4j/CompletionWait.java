package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.os.InterruptWatch;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** Puts threads to sleep on a completion queue, and gets them out of it on an interrupt or a close. */
final class CompletionWait {
    private static final int UNARMED = 0;
    private static final int ARMED_FOR_SOLICITED = 1;
    private static final int ARMED_FOR_ALL = 2;

    private final NativeCompletionQueue queue;
    private final InterruptWatch interrupts = new InterruptWatch(this::wake);

    /** Held by the one thread that arms or sleeps natively; others queue up on it. */
    private final ReentrantLock sleeper = new ReentrantLock();

    private volatile boolean closed;
    private int armed = UNARMED;

    CompletionWait(NativeCompletionQueue queue) {
        this.queue = queue;
    }

    /**
     * Arms the queue, or sleeps if it is armed already. The caller polls after either, so a completion that came just
     * before the arming is not slept through.
     */
    void sleep(long deadline, boolean solicitedOnly) throws InterruptedException {
        if (!sleeper.tryLock(Deadline.nanosLeft(deadline), TimeUnit.NANOSECONDS)) {
            return;
        }
        try {
            int needed = solicitedOnly ? ARMED_FOR_SOLICITED : ARMED_FOR_ALL;
            if (closed) {
                return;
            }
            if (armed < needed) {
                queue.arm(solicitedOnly);
                armed = needed;
                return;
            }
            armed = UNARMED;
            interrupts.enter();
            try {
                queue.await(Deadline.millisLeft(deadline));
            } finally {
                interrupts.leave();
            }
        } finally {
            sleeper.unlock();
        }
    }

    synchronized void wake() {
        if (!closed) {
            queue.wake();
        }
    }

    /** Returns once no thread can touch the native queue through this object. */
    @SuppressWarnings("LockNotBeforeTry") // it only waits for the holder to leave
    void close() {
        synchronized (this) {
            closed = true;
            queue.wake();
        }
        sleeper.lock();
        sleeper.unlock();
    }
}

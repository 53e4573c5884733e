package io.verbs4j.internal.concurrent;

import io.verbs4j.internal.base.Headroom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** A lock that is taken only with enough stack to finish a control call and to unlock afterwards. */
public final class DeviceLock extends ReentrantLock {
    private static final long serialVersionUID = 1;

    @Override
    public void lock() {
        requireStack();
        super.lock();
    }

    @Override
    public void lockInterruptibly() throws InterruptedException {
        requireStack();
        super.lockInterruptibly();
    }

    @Override
    public boolean tryLock() {
        requireStack();
        return super.tryLock();
    }

    @Override
    public boolean tryLock(long timeout, TimeUnit unit) throws InterruptedException {
        requireStack();
        return super.tryLock(timeout, unit);
    }

    private void requireStack() {
        if (!isHeldByCurrentThread()) {
            Headroom.requireDeepStack();
        }
    }
}

package io.verbs4j.internal.base;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;

/** Takes locks within a {@link Deadline}. */
public final class Locks {
    private Locks() {}

    /** Says whether it took the lock in time. An interrupt does not end the wait, and stays set. */
    public static boolean tryUntil(Lock lock, long deadline) {
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    return lock.tryLock(Deadline.nanosLeft(deadline), TimeUnit.NANOSECONDS);
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}

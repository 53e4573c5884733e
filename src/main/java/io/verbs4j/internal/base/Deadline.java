package io.verbs4j.internal.base;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Deadlines as values of {@link System#nanoTime()}, so that a wait allocates nothing. */
public final class Deadline {
    /** About 70 years: as good as for ever, and far from overflow. */
    private static final long LONGEST_SECONDS = Integer.MAX_VALUE;

    private Deadline() {}

    public static long after(Duration timeout) {
        return System.nanoTime() + nanos(timeout);
    }

    public static long nanos(Duration timeout) {
        if (timeout.isNegative()) {
            throw new IllegalArgumentException("the timeout must not be negative: " + timeout);
        }
        return timeout.toSeconds() > LONGEST_SECONDS ? TimeUnit.SECONDS.toNanos(LONGEST_SECONDS) : timeout.toNanos();
    }

    public static long nanosLeft(long deadline) {
        return deadline - System.nanoTime();
    }

    /** Rounds up, so that a native wait does not end just short of the deadline and spin. */
    public static int millisLeft(long deadline) {
        return (int) Math.max(0, Math.min(Integer.MAX_VALUE, (nanosLeft(deadline) + 999_999) / 1_000_000));
    }

    /** One step of waiting for another thread that is normally a few instructions from done. */
    @SuppressWarnings("ThreadPriorityCheck") // a yield is a hint here, with a real sleep behind it
    public static void backOff(int attempt) {
        if (attempt < 100) {
            Thread.onSpinWait();
        } else if (attempt < 200) {
            Thread.yield();
        } else {
            LockSupport.parkNanos(attempt < 400 ? 50_000 : 1_000_000);
        }
    }
}

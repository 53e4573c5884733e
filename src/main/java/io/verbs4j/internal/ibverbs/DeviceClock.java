package io.verbs4j.internal.ibverbs;

/**
 * Turns a device's ticks into nanoseconds that keep rising when its counter wraps. The host's clock says how many wraps
 * there have been, so a reading must be converted within half a wrap of being taken. Thread-safe, and allocates nothing.
 */
final class DeviceClock {
    private final long kilohertz;
    private final long mask;

    /** The nanoseconds between two wraps. */
    private final double period;

    /** The host's time at which the counter last stood at 0, as of the first reading. */
    private volatile long origin;

    private volatile boolean started;

    DeviceClock(long kilohertz, long mask) {
        this.kilohertz = kilohertz;
        this.mask = mask & Long.MAX_VALUE;
        period = (this.mask + 1.0) * 1e6 / kilohertz;
    }

    /** Converts a reading. {@code now} is the host's {@link System#nanoTime}. */
    long nanos(long reading, long now) {
        long ticks = reading & mask;
        long zeroAt = now - toNanos(ticks);
        if (!started) {
            start(zeroAt);
        }
        long wraps = Math.round((zeroAt - origin) / period);
        return toNanos(ticks + wraps * (mask + 1));
    }

    private synchronized void start(long zeroAt) {
        if (!started) {
            origin = zeroAt;
            started = true;
        }
    }

    private long toNanos(long ticks) {
        return Math.floorDiv(ticks, kilohertz) * 1_000_000 + Math.floorMod(ticks, kilohertz) * 1_000_000 / kilohertz;
    }
}

package io.verbs4j.internal.rules;

/** Says whether the bytes that a request names lie inside a buffer. No offset or length can overflow these tests. */
public final class Ranges {
    private Ranges() {}

    public static boolean fits(long offset, long length, long size) {
        return (offset | length) >= 0 && length <= size - offset;
    }

    /** Tests a run of ranges. The count must be positive, and the stride must not be negative. */
    public static boolean runFits(long offset, long length, int count, long stride, long size) {
        long steps = count - 1L;
        return fits(offset, length, size)
                && Math.multiplyHigh(steps, stride) == 0
                && Long.compareUnsigned(steps * stride, size - length - offset) <= 0;
    }
}

package io.verbs4j.cli.measure;

import org.HdrHistogram.Histogram;

/** Times the round trips of one round, each from the end of the one before. Recording allocates nothing. */
final class RoundTrips {
    private final Histogram histogram = Timing.newHistogram();
    private long start;
    private long last;

    /** Forgets the last round. It clears the whole histogram, so call it before the peer can be waiting. */
    void reset() {
        histogram.reset();
    }

    void start() {
        start = System.nanoTime();
        last = start;
    }

    /** Ends one round trip, and starts the next. */
    void record() {
        long now = System.nanoTime();
        histogram.recordValue(Math.min(now - last, histogram.getHighestTrackableValue()));
        last = now;
    }

    /** Returns what was recorded since the start. The count and the time are at least 1, since callers divide by them. */
    Timing timing() {
        return new Timing(Math.max(1, histogram.getTotalCount()), Math.max(1, last - start), histogram);
    }
}

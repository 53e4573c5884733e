package io.verbs4j.cli.measure;

import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * What one end measured in a round.
 *
 * @param messages the round trips, or the requests of all queue pairs; at an end that only receives, the receives
 * @param roundTrips in nanoseconds, at the end that starts a ping-pong; valid until its next round
 */
public record Timing(long messages, long nanos, @Nullable Histogram roundTrips) {
    public static final Timing NONE = new Timing(0, 0, null);

    /** Returns an empty histogram for round trips of up to an hour, to three digits. */
    public static Histogram newHistogram() {
        return new Histogram(3_600_000_000_000L, 3);
    }

    public double perSecond() {
        return messages * 1e9 / Math.max(1, nanos);
    }

    public Timing plus(Timing other) {
        return new Timing(messages + other.messages, nanos + other.nanos, other.roundTrips);
    }
}

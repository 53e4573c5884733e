package io.verbs4j.cli.measure;

import java.util.Objects;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * What one end measured in a round.
 *
 * @param messages the round trips, or the requests of all queue pairs; at an end that only receives, the receives
 * @param roundTrips in nanoseconds, in a latency test; valid until that end's next round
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

    /** The end that answers cannot time the first round trip, so this scales the time of the others up to all. */
    public Timing scaledTo(long all) {
        return new Timing(all, (long) ((double) nanos * all / messages), roundTrips);
    }

    /** Returns the sum, whose histogram is its own. */
    public Timing plus(Timing other) {
        Histogram sum = roundTrips == null && other.roundTrips == null ? null : newHistogram();
        if (sum != null) {
            Stream.of(roundTrips, other.roundTrips).filter(Objects::nonNull).forEach(sum::add);
        }
        return new Timing(messages + other.messages, nanos + other.nanos, sum);
    }
}

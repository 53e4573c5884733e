package io.verbs4j.cli.measure;

import java.time.Duration;

/**
 * One stretch of traffic between two barriers.
 *
 * @param iterations for each queue pair; unused if there is a duration
 * @param seed picks the bytes of a verified round
 */
public record Round(int size, long iterations, Duration duration, long seed) {
    public static Round counted(int size, long iterations) {
        return new Round(size, iterations, Duration.ZERO, 0);
    }

    /** Throws {@link IllegalArgumentException} if a peer asks for a round that the test cannot have. */
    public void checkAgainst(Settings settings) {
        Settings.within("a round's iterations", iterations, 1, Settings.MAX_ITERATIONS);
        Duration longest =
                settings.duration().isZero() || settings.traffic().isLatency() ? Duration.ZERO : Settings.MAX_DURATION;
        if (duration == null || duration.isNegative() || duration.compareTo(longest) > 0) {
            throw new IllegalArgumentException("the test has no round of duration " + duration);
        }
        if (!settings.sizes().contains(size)) {
            throw new IllegalArgumentException("the test has no size " + size);
        }
    }

    boolean isTimed() {
        return !duration.isZero();
    }
}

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

    boolean isTimed() {
        return !duration.isZero();
    }
}

package io.verbs4j.cli.run;

import io.verbs4j.cli.measure.Layer;
import io.verbs4j.cli.measure.Settings;
import java.time.Duration;

/**
 * A test as its conductor knows it.
 *
 * @param warmUp how long traffic runs before anything is measured
 * @param spread whether the ranks divide this host's cores among them
 * @param endless whether the sizes are measured again and again
 */
public record Plan(Settings settings, int ranks, Duration warmUp, boolean spread, Layer layer, boolean endless) {
    public static final int MAX_RANKS = 512;

    Wire.Role role(int rank) {
        return new Wire.Role(settings, rank, spread ? ranks : 0, layer);
    }
}

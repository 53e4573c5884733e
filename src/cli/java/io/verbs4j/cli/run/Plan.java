package io.verbs4j.cli.run;

import io.verbs4j.cli.measure.Settings;
import java.time.Duration;

/**
 * A test as its conductor knows it.
 *
 * @param warmUp how long traffic runs before anything is measured
 */
public record Plan(Settings settings, int ranks, Duration warmUp) {}

package io.verbs4j.cli.live;

import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.common.Seconds;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that repeat a look, as a mixin. */
final class WatchOptions {
    @Option(
            names = "--watch",
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "Look again and again, and show what has changed.")
    private @Nullable Duration interval;

    @Option(names = "--count", paramLabel = "N", description = "With --watch: stop after N intervals. Default: never.")
    private @Nullable Long count;

    private long done;

    void check() {
        if (interval != null && interval.isZero()) {
            throw CommandFailure.usage("--watch must be more than 0");
        }
        if (count != null && (interval == null || count < 1)) {
            throw CommandFailure.usage("--count needs --watch, and must be at least 1");
        }
    }

    boolean isOn() {
        return interval != null;
    }

    /** Sleeps until the next look, and says whether there is one. */
    boolean awaitNext(Output output) throws InterruptedException {
        if (interval == null || (count != null && done++ == count)) {
            return false;
        }
        output.checkWritable();
        Thread.sleep(interval.toMillis());
        return true;
    }
}

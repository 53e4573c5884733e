package io.verbs4j.cli.command;

import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Seconds;
import io.verbs4j.cli.common.Sizes;
import io.verbs4j.cli.measure.Layer;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Traffic;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that {@code pingpong} and {@code bw} share, as a mixin. */
final class TestOptions {
    @Option(
            names = {"-s", "--size"},
            paramLabel = "BYTES",
            converter = Sizes.class,
            description = "The size of a message, such as 65536 or 64K. Default: 8 for pingpong, 64K for bw.")
    @Nullable
    Long size;

    @Option(
            names = {"-a", "--all"},
            description = "Sweep the sizes: 0 to 4M for pingpong, 2 to 8M for bw.")
    boolean all;

    @Option(
            names = {"-n", "--iters"},
            paramLabel = "N",
            description = "Messages for each size and queue pair. Default: about a second's worth of one size.")
    @Nullable
    Long iterations;

    @Option(
            names = {"-t", "--tx-depth"},
            paramLabel = "N",
            description = "The depth of a send queue. Default: 128 for bw.")
    @Nullable
    Integer txDepth;

    @Option(
            names = {"-r", "--rx-depth"},
            paramLabel = "N",
            description = "The depth of a receive queue. Default: 512.")
    int rxDepth = 512;

    @Option(
            names = {"-l", "--post-list"},
            paramLabel = "N",
            description = "Requests in one native call. Default: 1.")
    int postList = 1;

    @Option(
            names = {"-I", "--inline"},
            paramLabel = "BYTES",
            converter = Sizes.class,
            description = "The largest message that goes inline. Default: up to 236 for pingpong, 0 for bw.")
    @Nullable
    Long inline;

    @Option(
            names = {"-m", "--mtu"},
            paramLabel = "BYTES",
            description = "The MTU. Default: the port's.")
    @Nullable
    Integer mtu;

    @Option(
            names = {"-e", "--events"},
            description = "Sleep on completion events rather than spin.")
    boolean events;

    @Option(
            names = {"-R", "--rdma-cm"},
            description = "Connect through the connection manager.")
    boolean rdmaCm;

    @Option(
            names = "--layer",
            paramLabel = "LAYER",
            description = "What carries the traffic: verbs (the default), messages or netty.")
    private String layer = "verbs";

    @Option(names = "--verify", description = "Check every byte moved.")
    boolean verify;

    @Option(
            names = "--warm-up",
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "How long traffic runs before it is measured. Default: 2.")
    Duration warmUp = Duration.ofSeconds(2);

    List<Integer> sizes(Traffic traffic, boolean sweep, int single) {
        if (all && size != null) {
            throw CommandFailure.usage("give either --size or --all");
        }
        if (size != null || !(all || sweep)) {
            return List.of(Settings.checkSize(traffic, size != null ? size : single));
        }
        boolean latency = traffic == Traffic.PINGPONG;
        return IntStream.iterate(
                        latency ? 0 : 2, bytes -> bytes <= (latency ? 4 : 8) << 20, bytes -> Math.max(1, 2 * bytes))
                .boxed()
                .toList();
    }

    /** Keeps a user's -1 from reading as "automatic". */
    static long given(String option, @Nullable Number value, long otherwise) {
        if (value != null && value.longValue() < 0) {
            throw CommandFailure.usage(option + " must not be negative: " + value);
        }
        return value == null ? otherwise : value.longValue();
    }

    Layer layer() {
        return Layer.named(layer);
    }

    int inline() {
        return (int) Math.min(Integer.MAX_VALUE, given("--inline", inline, Settings.AUTOMATIC));
    }
}

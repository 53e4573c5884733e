package io.verbs4j.cli.command;

import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Seconds;
import io.verbs4j.cli.common.Sizes;
import io.verbs4j.cli.measure.Layer;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Traffic;
import java.time.Duration;
import java.util.ArrayList;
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
            split = ",",
            description =
                    "The size of a message, such as 64K, or a list such as 8,4K,1M. Default: 8 for pingpong, 64K for bw.")
    List<Long> sizes = new ArrayList<>();

    @Option(
            names = {"-a", "--all"},
            description = "Sweep the sizes: 0 to 4M for a ping-pong of sends, else 2 to 8M.")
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
            names = {"-l", "--post-list", "--post_list"},
            paramLabel = "N",
            description = "Requests in one native call. Default: 1.")
    int postList = 1;

    @Option(
            names = {"-I", "--inline", "--inline_size"},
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
            names = {"-R", "--rdma-cm", "--rdma_cm"},
            description = "Connect through the connection manager.")
    boolean rdmaCm;

    @Option(
            names = "--layer",
            paramLabel = "LAYER",
            description = "What carries the traffic: verbs (the default), messages or netty.")
    private String layer = "verbs";

    @Option(
            names = {"-D", "--duration"},
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "Run each size for a time rather than a count.")
    private @Nullable Duration duration;

    @Option(
            names = "--run_infinitely",
            description = "Run until stopped, and print a row every 5 seconds, or what -D says.")
    boolean endless;

    @Option(names = "--cpu", paramLabel = "N", description = "The core that this end runs on.")
    @Nullable
    Integer cpu;

    @Option(names = "--cpu_util", description = "Also give how busy this host's cores were.")
    boolean cpuUse;

    @Option(
            names = {"-F", "--CPU-freq"},
            description = "Taken for perftest's sake. The clock here does not depend on the CPU's frequency.")
    boolean ignoresFrequency;

    @Option(names = "--verify", description = "Check every byte moved.")
    boolean verify;

    @Option(
            names = "--warm-up",
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "How long traffic runs before it is measured. Default: 2.")
    Duration warmUp = Duration.ofSeconds(2);

    /** Returns how long each size runs, or zero to count iterations. */
    Duration duration() {
        PeerOptions.refuse(duration != null && iterations != null, "give either --iters or --duration");
        PeerOptions.refuse(duration != null && duration.isZero(), "--duration must be more than 0");
        return duration != null ? duration : endless && iterations == null ? Duration.ofSeconds(5) : Duration.ZERO;
    }

    /** Returns the sizes that were named, else a sweep if one was asked for, else a single one. */
    List<Integer> sizes(Traffic traffic, boolean sweep, int single, boolean asPerftest) {
        PeerOptions.refuse(all && !sizes.isEmpty(), "give either --size or --all");
        if (!sizes.isEmpty()) {
            return sizes.stream().map(size -> Settings.checkSize(traffic, size)).toList();
        }
        if (traffic.operation() == Traffic.ATOMIC) {
            return List.of(Long.BYTES);
        }
        if (!all && !sweep) {
            return List.of(single);
        }
        boolean latency = traffic == Traffic.PINGPONG && !asPerftest;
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

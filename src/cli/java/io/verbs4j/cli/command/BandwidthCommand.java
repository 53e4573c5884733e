package io.verbs4j.cli.command;

import io.verbs4j.cli.common.Table;
import io.verbs4j.cli.measure.BandwidthResult;
import io.verbs4j.cli.measure.Layer;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Traffic;
import io.verbs4j.cli.run.Plan;
import io.verbs4j.model.QueuePairType;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code verbs4j bw}. */
@Command(name = "bw", description = "Measures bandwidth and message rate.")
public final class BandwidthCommand extends TestCommand {
    @Option(names = "--op", paramLabel = "OP", description = "write (the default), read, send or atomic.")
    private @Nullable String operation;

    @Option(
            names = {"-q", "--qp"},
            paramLabel = "N",
            description = "The number of queue pairs. Default: 1.")
    private int queuePairs = 1;

    @Option(
            names = {"-b", "--bidirectional"},
            description = "Stream both ways at once, and add the two up.")
    private boolean bidirectional;

    @Option(
            names = {"-Q", "--cq-mod"},
            paramLabel = "N",
            description = "Ask for one completion in N requests. Default: 100, or 1 above 8K, as in perftest.")
    private @Nullable Integer moderation;

    @Option(names = "--report_gbits", description = "Show 10^9 bits a second rather than MiB.")
    private boolean gigabits;

    @Override
    String name() {
        return "bw";
    }

    @Override
    List<String> toolNames() {
        return List.of("perftest");
    }

    @Override
    Plan plan() {
        boolean sends = test.layer() != Layer.VERBS || queuePair.transport().type() == QueuePairType.UD;
        Traffic traffic = Traffic.of(operation != null ? operation : sends ? "send" : "write", false);
        boolean stock = peer.tool != null;
        PeerOptions.refuse(stock && bidirectional, "--peer perftest does not take -b");
        long stockIterations = traffic == Traffic.WRITE ? 5000 : 1000;
        Settings settings = new Settings(
                traffic,
                test.sizes(traffic, false, 64 << 10, stock),
                TestOptions.given("--iters", test.iterations, stock ? stockIterations : Settings.AUTOMATIC),
                test.duration(),
                queuePairs,
                test.txDepth == null ? 128 : test.txDepth,
                test.rxDepth,
                test.postList,
                (int) TestOptions.given("--cq-mod", moderation, Settings.AUTOMATIC),
                test.inline(),
                (int) TestOptions.given("--mtu", test.mtu, Settings.AUTOMATIC),
                bidirectional,
                test.events,
                test.rdmaCm,
                test.verify,
                queuePair.transport());
        return new Plan(settings, 2, stock ? Duration.ZERO : test.warmUp, false, test.layer(), test.endless);
    }

    @Override
    boolean inGigabits() {
        return gigabits;
    }

    @Override
    Columns columns(Plan plan) {
        String title = "Bandwidth of " + plan.settings().traffic() + "s"
                + (queuePairs > 1 ? " on " + queuePairs + " queue pairs" : "") + (bidirectional ? ", both ways" : "");
        return new Columns(title, new Table("bytes", "iterations", gigabits ? "Gb/s" : "MiB/s", "Mpps"), result -> {
            BandwidthResult row = (BandwidthResult) result;
            return List.of(
                    row.bytes(),
                    row.iterations(),
                    gigabits ? row.gigabitsPerSecond() : row.mebibytesPerSecond(),
                    String.format(Locale.ROOT, "%.6f", row.millionsPerSecond()));
        });
    }
}

package io.verbs4j.cli.command;

import io.verbs4j.cli.common.Table;
import io.verbs4j.cli.measure.ForeignPeer;
import io.verbs4j.cli.measure.LatencyResult;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Traffic;
import io.verbs4j.cli.run.Plan;
import io.verbs4j.cli.stock.RcPingPong;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code verbs4j pingpong}. */
@Command(name = "pingpong", description = "Measures send/receive latency, as half a round trip.")
public final class PingPongCommand extends TestCommand {

    @Option(
            names = "--ranks",
            paramLabel = "N",
            description = "Run N processes on this host, in N/2 pairs at once, over IMB's sizes.")
    private @Nullable Integer ranks;

    @Override
    String name() {
        return "pingpong";
    }

    @Override
    String toolName() {
        return "rc-pingpong";
    }

    @Override
    ForeignPeer tool() {
        return new RcPingPong();
    }

    @Override
    Plan plan() {
        int count = ranks == null ? 2 : ranks;
        boolean stock = peer.tool != null;
        PeerOptions.refuse(ranks != null && !peer.isLocal(), "--ranks takes neither HOST nor --listen");
        PeerOptions.refuse(
                count < 2 || count > Plan.MAX_RANKS || count % 2 != 0,
                "--ranks must be an even number from 2 to " + Plan.MAX_RANKS + ", not " + count);
        PeerOptions.refuse(stock && test.all, "ibv_rc_pingpong runs one size; leave out --all");

        Settings settings = new Settings(
                Traffic.PINGPONG,
                test.sizes(Traffic.PINGPONG, ranks != null, stock ? 4096 : 8),
                TestOptions.given("--iters", test.iterations, stock ? 1000 : Settings.AUTOMATIC),
                Duration.ZERO,
                1,
                test.txDepth == null ? 1 : test.txDepth,
                test.rxDepth,
                test.postList,
                Settings.AUTOMATIC,
                test.inline(),
                (int) TestOptions.given("--mtu", test.mtu, stock ? 1024 : Settings.AUTOMATIC),
                false,
                test.events,
                test.rdmaCm,
                test.verify);
        return new Plan(settings, count, stock ? Duration.ZERO : test.warmUp, false, test.layer());
    }

    @Override
    Columns columns(Plan plan) {
        String title =
                "Half a round trip in microseconds, " + (plan.settings().events() ? "sleeping on events" : "spinning");
        if (ranks == null) {
            return new Columns(
                    title, new Table("bytes", "iterations", "mean", "p50", "p99", "p99.9", "max"), result -> {
                        LatencyResult row = (LatencyResult) result;
                        return List.of(
                                row.bytes(),
                                row.iterations(),
                                row.mean(),
                                row.percentile(50),
                                row.percentile(99),
                                row.percentile(99.9),
                                row.percentile(100));
                    });
        }
        return new Columns(
                title + ", " + ranks + " ranks",
                new Table("bytes", "iterations", "fastest pair", "slowest pair", "mean", "p99", "10^6 B/s"),
                result -> {
                    LatencyResult row = (LatencyResult) result;
                    return List.of(
                            row.bytes(),
                            row.iterations(),
                            row.fastestPair(),
                            row.slowestPair(),
                            row.mean(),
                            row.percentile(99),
                            row.megabytesPerSecond());
                });
    }
}

package io.verbs4j.cli.command;

import io.verbs4j.cli.common.Table;
import io.verbs4j.cli.measure.LatencyResult;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Traffic;
import io.verbs4j.cli.run.Plan;
import io.verbs4j.model.QueuePairType;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code verbs4j pingpong}. */
@Command(name = "pingpong", description = "Measures the latency of sends, writes, reads or atomics.")
public final class PingPongCommand extends TestCommand {

    @Option(
            names = "--op",
            paramLabel = "OP",
            description = "send (the default) or write, as half a round trip; read or atomic, as a whole one.")
    private String operation = "send";

    @Option(
            names = "--ranks",
            paramLabel = "N",
            description = "Run N processes on this host, in N/2 pairs at once, over IMB's sizes.")
    private @Nullable Integer ranks;

    @Option(names = "--mesh", description = "Measure every pair of the ranks that mpirun or srun has started.")
    private boolean mesh;

    @Option(
            names = "--root",
            paramLabel = "HOST",
            description = "With --mesh: rank 0's host, by an address that every rank reaches.")
    private @Nullable String root;

    @Override
    String name() {
        return "pingpong";
    }

    @Override
    List<String> toolNames() {
        return List.of("rc-pingpong", "perftest");
    }

    @Override
    Plan plan() {
        PeerOptions.refuse(
                mesh != (root != null) || (root != null && root.isBlank()), "--mesh and --root HOST go together");
        PeerOptions.refuse(
                mesh && (peer.host != null || peer.listen || peer.inProcess || ranks != null || test.endless),
                "--mesh takes its ranks from the launcher; leave out HOST, --listen, --in-process, --ranks and --run_infinitely");
        peer.meshRoot = root;
        int count = ranks == null ? 2 : ranks;
        boolean stock = peer.tool != null;
        PeerOptions.refuse(ranks != null && !peer.isLocal(), "--ranks takes neither HOST nor --listen");
        PeerOptions.refuse(
                count < 2 || count > Plan.MAX_RANKS || count % 2 != 0,
                "--ranks must be an even number from 2 to " + Plan.MAX_RANKS + ", not " + count);
        Traffic traffic = Traffic.of(operation, true);
        boolean simpleTool = "rc-pingpong".equals(peer.tool);
        PeerOptions.refuse(simpleTool && test.all, "ibv_rc_pingpong runs one size; leave out --all");
        PeerOptions.refuse(
                simpleTool
                        && (traffic != Traffic.PINGPONG || queuePair.transport().type() != QueuePairType.RC),
                "ibv_rc_pingpong only sends, on RC; leave out --op and -c, or use --peer perftest");
        PeerOptions.refuse(
                traffic == Traffic.WRITE_LATENCY && test.events, "a write raises no event at its target; leave out -e");

        Settings settings = new Settings(
                traffic,
                test.sizes(traffic, ranks != null, simpleTool ? 4096 : stock ? 2 : 8, stock),
                TestOptions.given(
                        "--iters",
                        test.iterations,
                        stock || (mesh && test.duration().isZero()) ? 1000 : Settings.AUTOMATIC),
                test.duration(),
                1,
                test.txDepth == null ? 1 : test.txDepth,
                test.rxDepth,
                test.postList,
                Settings.AUTOMATIC,
                test.inline(),
                (int) TestOptions.given("--mtu", test.mtu, simpleTool ? 1024 : Settings.AUTOMATIC),
                false,
                test.events,
                test.rdmaCm,
                test.verify,
                queuePair.transport());
        return new Plan(settings, count, stock ? Duration.ZERO : test.warmUp, false, test.layer(), test.endless);
    }

    @Override
    Columns columns(Plan plan) {
        Traffic traffic = plan.settings().traffic();
        String waiting = traffic == Traffic.WRITE_LATENCY ? "yielding" : "sleeping on events";
        String title = (traffic.isAnswered() ? "Half a round trip" : "A whole round trip")
                + (traffic == Traffic.PINGPONG ? "" : " of " + traffic.operation() + "s")
                + " in microseconds, " + (plan.settings().events() ? waiting : "spinning");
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

package io.verbs4j.cli.command;

import com.google.gson.JsonObject;
import io.verbs4j.Device;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.DeviceChoice;
import io.verbs4j.cli.common.DeviceOptions;
import io.verbs4j.cli.common.Host;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.measure.ControlAddress;
import io.verbs4j.cli.measure.ForeignPeer;
import io.verbs4j.cli.measure.Layer;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Traffic;
import io.verbs4j.cli.report.Report;
import io.verbs4j.cli.report.ReportFile;
import io.verbs4j.cli.run.Agent;
import io.verbs4j.cli.run.Conductor;
import io.verbs4j.cli.run.Cores;
import io.verbs4j.cli.run.LocalOptions;
import io.verbs4j.cli.run.LocalPeers;
import io.verbs4j.cli.run.MeshPlace;
import io.verbs4j.cli.run.Peers;
import io.verbs4j.cli.run.Plan;
import io.verbs4j.cli.stock.Perftest;
import io.verbs4j.cli.stock.RcPingPong;
import io.verbs4j.model.Capability;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.PortInfo;
import io.verbs4j.model.QueuePairType;
import java.io.IOException;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What {@code pingpong} and {@code bw} do alike: find the peer, run the test, and present its results. */
abstract class TestCommand implements Callable<Integer> {
    @Mixin
    DeviceOptions device = new DeviceOptions();

    @Mixin
    TestOptions test = new TestOptions();

    @Mixin
    PeerOptions peer = new PeerOptions();

    @Mixin
    TransportOptions queuePair = new TransportOptions();

    @Mixin
    Output output = new Output();

    @Option(names = "--csv", description = "Print CSV, and nothing else on stdout.")
    boolean csv;

    @Option(names = "--report", paramLabel = "FILE", description = "Also write a self-contained HTML page with charts.")
    private @Nullable Path reportFile;

    abstract String name();

    /** Returns the values that {@code --peer} takes here. */
    abstract List<String> toolNames();

    /** Throws {@link IllegalArgumentException} for a value that is out of range. */
    abstract Plan plan();

    abstract Columns columns(Plan plan);

    boolean inGigabits() {
        return false;
    }

    @Override
    public final Integer call() throws IOException, InterruptedException {
        Plan asked = checkedPlan();
        if (peer.meshRoot != null) {
            new MeshRun(this, asked, peer.meshRoot).run(MeshPlace.of(System.getenv()));
            return 0;
        }
        ReportFile report = checkedReport();
        DeviceChoice choice = device.choose(output);
        DeviceInfo info;
        try (Device opened = choice.open()) {
            info = opened.info();
        }
        if (test.cpu != null) {
            // A server would otherwise find a wrong core only when its first client comes.
            Cores.confine(Cores.confineTo(test.cpu));
        }
        Plan plan = fit(asked, info);
        Presenter presenter = presenter(plan, output, Objects.requireNonNullElse(peer.host, Host.name()));
        String failure = null;
        try {
            run(plan, choice, peer.control(info), presenter);
        } catch (IOException | RuntimeException e) {
            failure = CommandFailure.describe(e);
            throw e;
        } finally {
            presenter.clearProgress();
            if (report != null && !presenter.rows().isEmpty()) {
                report.write(Report.page(name(), info, facts(plan, presenter.rows()), presenter.rows(), failure));
                output.notice("Wrote " + report);
            }
        }
        return 0;
    }

    @Nullable
    ReportFile checkedReport() throws IOException {
        return reportFile == null ? null : ReportFile.checked(reportFile);
    }

    Presenter presenter(Plan plan, Output to, String peerName) {
        return new Presenter(to, columns(plan), csv, plan, peerName, test.cpuUse);
    }

    private Plan checkedPlan() {
        peer.check(toolNames());
        TestOptions.given("--cpu", test.cpu, 0);
        PeerOptions.refuse(
                test.endless && reportFile != null, "--run_infinitely has no end at which to write --report");
        PeerOptions.refuse(
                peer.tool != null && (test.endless || !test.duration().isZero() || test.sizes.size() > 1),
                "--peer needs a count and one size or -a; leave out -D, --run_infinitely and a list of sizes");
        PeerOptions.refuse(csv && output.isJson(), "give either --csv or --json");
        PeerOptions.refuse(
                peer.tool != null && test.verify, "a stock tool's bytes cannot be checked; leave out --verify");
        PeerOptions.refuse(
                "rc-pingpong".equals(peer.tool) && test.rdmaCm, "ibv_rc_pingpong exchanges endpoints; leave out -R");
        PeerOptions.refuse(
                peer.listen && peer.tool == null && reportFile != null, "the client has the results; give it --report");
        try {
            Plan plan = plan();
            PeerOptions.refuse(
                    peer.tool != null && plan.layer() != Layer.VERBS, "a stock tool speaks only --layer verbs");
            plan.layer().check(plan.settings());
            return plan;
        } catch (IllegalArgumentException e) {
            throw CommandFailure.usage(CommandFailure.describe(e));
        }
    }

    /** Fits a plan to the device, and to the cores of this host. */
    Plan fit(Plan plan, DeviceInfo info) {
        Settings settings = plan.settings();
        boolean onlyByAddress = !info.supports(Capability.CONNECT_BY_ENDPOINT);
        if (onlyByAddress && "rc-pingpong".equals(peer.tool)) {
            throw new CommandFailure("ibv_rc_pingpong exchanges endpoints, and " + info.name()
                    + " connects only through the connection manager");
        }
        if (peer.tool != null && settings.traffic() == Traffic.SEND && !info.supports(Capability.RNR_RETRY)) {
            throw new CommandFailure("ib_send_bw paces its sends on " + info.name()
                    + " with credits of its own, which verbs4j does not speak; use --op write or read");
        }
        if (onlyByAddress && settings.transport().type() != QueuePairType.RC) {
            throw new CommandFailure(info.name() + " has only RC queue pairs");
        }
        boolean spinning = peer.isLocal() && settings.bothEndsPoll() && !settings.events();
        int cores = spinning ? Cores.count() : Integer.MAX_VALUE;
        boolean crowded = plan.ranks() > cores;
        if (crowded) {
            output.notice("The " + plan.ranks() + " ends must share " + (cores == 1 ? "one core" : cores + " cores")
                    + ", so they sleep on events rather than spin. The figures include the wake-ups.");
        }
        return new Plan(
                settings.with(
                        fitSizes(settings, info),
                        settings.events() || crowded,
                        settings.rdmaCm() || onlyByAddress || plan.layer() != Layer.VERBS),
                plan.ranks(),
                plan.warmUp(),
                spinning && !crowded,
                plan.layer(),
                plan.endless());
    }

    /** Like perftest, cuts the sizes that the user did not name down to what a datagram holds. */
    private List<Integer> fitSizes(Settings settings, DeviceInfo info) {
        if (settings.transport().type() != QueuePairType.UD || !test.sizes.isEmpty()) {
            return settings.sizes();
        }
        int mtu = settings.mtu() != Settings.AUTOMATIC
                ? settings.mtu()
                : info.ports().stream()
                        .filter(PortInfo::isActive)
                        .mapToInt(PortInfo::mtu)
                        .min()
                        .orElseThrow();
        return settings.sizes().stream()
                .map(size -> Math.min(size, mtu))
                .distinct()
                .toList();
    }

    private void run(Plan plan, DeviceChoice choice, ControlAddress control, Observer observer)
            throws IOException, InterruptedException {
        // Many ranks on few cores answer late, so they get a longer timeout.
        int crowding = Math.max(1, plan.ranks() / (4 * Runtime.getRuntime().availableProcessors()));
        LocalOptions local = new LocalOptions(choice, peer.bind, peer.timeout.multipliedBy(crowding), test.cpu, false);
        if (peer.tool != null) {
            runAgainstTool(plan.settings(), choice, control, observer);
        } else if (peer.forever) {
            Agent.serveForever(control, local, observer);
        } else if (peer.listen) {
            observer.notice(
                    Agent.serveClient(control.open(observer), local, observer).servedNotice());
        } else if (peer.host != null) {
            Conductor.run(plan, local, Peers.server(control, observer), observer);
        } else {
            try (LocalPeers peers = new LocalPeers(local, plan.ranks() - 1, peer.inProcess)) {
                Conductor.run(plan, local, peers, observer);
            }
        }
    }

    private void runAgainstTool(Settings settings, DeviceChoice choice, ControlAddress control, Observer observer)
            throws IOException, InterruptedException {
        ForeignPeer tool = "perftest".equals(peer.tool) ? new Perftest() : new RcPingPong();
        BitSet formerCores = test.cpu == null ? null : Cores.confineTo(test.cpu);
        try {
            tool.run(settings, choice, control, observer);
        } finally {
            if (formerCores != null) {
                Cores.confine(formerCores);
            }
        }
    }

    Map<String, Object> facts(Plan plan, List<JsonObject> rows) {
        Settings settings = plan.settings();
        Map<String, Object> facts = new LinkedHashMap<>();
        facts.put("test", settings.traffic().toString());
        String local = peer.inProcess ? "a thread of this process" : "a process on this host";
        facts.put("peer", peer.host != null ? peer.host : peer.listen ? "a client" : local);
        facts.put("peer_program", Objects.requireNonNullElse(peer.tool, "verbs4j"));
        facts.put("connection", settings.transport().type().name());
        facts.put("ranks", plan.ranks());
        facts.put("queue_pairs", settings.queuePairs());
        facts.put("tx_depth", settings.txDepth());
        facts.put("rx_depth", settings.rxDepth());
        facts.put("post_list", settings.postList());
        for (String field : List.of("mtu", "inline", "moderation", "warm_up_seconds")) {
            facts.put(field, rows.get(0).get(field));
        }
        facts.put("report_gbits", inGigabits());
        facts.put("bidirectional", settings.bidirectional());
        facts.put("events", settings.events());
        facts.put("rdma_cm", settings.rdmaCm());
        facts.put("verify", settings.verify());
        return facts;
    }
}

package io.verbs4j.cli.command;

import io.verbs4j.Device;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.DeviceChoice;
import io.verbs4j.cli.common.Host;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.measure.ControlAddress;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.cli.report.Report;
import io.verbs4j.cli.report.ReportFile;
import io.verbs4j.cli.run.Conductor;
import io.verbs4j.cli.run.LocalOptions;
import io.verbs4j.cli.run.MeshMember;
import io.verbs4j.cli.run.MeshPlace;
import io.verbs4j.cli.run.MeshRoot;
import io.verbs4j.cli.run.Peers;
import io.verbs4j.cli.run.Plan;
import io.verbs4j.internal.base.Threads;
import io.verbs4j.model.DeviceInfo;
import java.io.IOException;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.FutureTask;
import java.util.stream.Collectors;

/** One process's part in {@code pingpong --mesh}. Every rank has the same command line, and only rank 0 prints. */
final class MeshRun implements MeshMember.Ends {
    private static final int PROBLEMS_QUOTED = 5;

    private final TestCommand command;
    private final Plan asked;
    private final ControlAddress root;
    private final Output silent = Output.silent();

    MeshRun(TestCommand command, Plan asked, String rootHost) {
        this.command = command;
        this.asked = asked;
        root = new ControlAddress(rootHost, null, command.peer.port, command.peer.timeout);
    }

    /** A rank whose pairs fail still ends with status 0, since a launcher would otherwise kill the rest. */
    void run(MeshPlace place) throws IOException, InterruptedException {
        if (place.rank() == 0) {
            direct(place);
        } else {
            MeshMember.run(place, root, this);
        }
    }

    private void direct(MeshPlace place) throws IOException, InterruptedException {
        Output output = command.output;
        ReportFile report = command.checkedReport();
        DeviceInfo info = describe(command.device.choose(output));
        Plan plan = command.fit(asked, info);
        MeshResults results = new MeshResults(output, command.columns(plan).title(), command.csv);
        Observer notices = command.presenter(plan, output, Host.name());
        String bind = Objects.requireNonNullElse(command.peer.bind, root.host());
        FutureTask<Boolean> own = new FutureTask<>(() -> {
            MeshMember.run(place, root, this);
            return true;
        });
        try (MeshRoot mesh = new MeshRoot(place.ranks(), root.timeout(), results)) {
            try (ServerSocket server =
                    new ControlAddress(null, bind, root.port(), root.timeout()).listen(place.ranks(), notices)) {
                Threads.daemon(own, "verbs4j-cli-rank").start();
                mesh.gather(server, notices);
            }
            mesh.measure();
        } finally {
            own.cancel(true);
        }
        results.summarize();
        String failure = results.problems.isEmpty() ? null : quote(results.problems);
        if (report != null && !results.rows.isEmpty()) {
            Map<String, Object> facts = command.facts(plan, results.rows);
            facts.put("peer", "every other rank");
            facts.remove("ranks");
            facts.put("mesh_ranks", place.ranks());
            report.write(Report.page(command.name(), info, facts, results.rows, failure));
            output.notice("Wrote " + report);
        }
        if (failure != null) {
            throw new CommandFailure("the mesh is incomplete: " + failure);
        }
    }

    private static String quote(List<String> problems) {
        int more = problems.size() - PROBLEMS_QUOTED;
        return problems.stream().limit(PROBLEMS_QUOTED).collect(Collectors.joining("; "))
                + (more > 0 ? "; and " + more + " more" : "");
    }

    private static DeviceInfo describe(DeviceChoice choice) {
        try (Device opened = choice.open()) {
            return opened.info();
        }
    }

    /** The device is chosen for each pair, so that rank 0 hears of a rank that has none. */
    @Override
    public LocalOptions local() {
        return new LocalOptions(command.device.choose(silent), null, root.timeout(), command.test.cpu, false);
    }

    @Override
    public void lead(ControlAddress server, boolean warm, boolean sameHost, List<String> rows)
            throws IOException, InterruptedException {
        LocalOptions local = local();
        Plan fitted = command.fit(asked, describe(local.device()));
        Presenter presenter = command.presenter(fitted, silent, "");
        // Two ends that spin on one core would look like a slow link.
        boolean spread = sameHost
                && local.cpu() == null
                && fitted.settings().bothEndsPoll()
                && !fitted.settings().events();
        Plan plan =
                new Plan(fitted.settings(), 2, warm ? Duration.ZERO : fitted.warmUp(), spread, fitted.layer(), false);
        try {
            Conductor.run(plan, local, Peers.server(server, presenter), presenter);
        } finally {
            presenter.rows().forEach(row -> rows.add(row.toString()));
        }
    }
}

package io.verbs4j.cli.command;

import com.google.gson.JsonObject;
import io.verbs4j.cli.common.Host;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.common.Seconds;
import io.verbs4j.cli.common.Table;
import io.verbs4j.cli.common.Version;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.cli.measure.Result;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Transport;
import io.verbs4j.cli.report.Csv;
import io.verbs4j.cli.run.Plan;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Prints a test's results as they come, as a table, JSON or CSV, and its progress if there is a terminal. */
final class Presenter implements Observer {
    private static final String CLEAR_LINE = "\r\033[K";

    private static final Table CPU_COLUMN = new Table("CPU %");

    private final Output output;
    private final Columns columns;
    private final @Nullable Csv csv;
    private final boolean showsProgress = stderrIsTerminal();
    private final List<JsonObject> rows = new ArrayList<>();
    private final Plan plan;
    private final String host = Host.name();
    private String peer;
    private boolean progressShown;
    private boolean headed;
    private @Nullable CpuUse cpuAtStart;

    Presenter(Output output, Columns columns, boolean asCsv, Plan plan, String peer, boolean withCpuUse) {
        cpuAtStart = withCpuUse ? CpuUse.now() : null;
        this.plan = plan;
        this.peer = peer;
        this.output = output;
        this.columns = columns;
        csv = asCsv ? new Csv() : null;
    }

    /** Asks /proc, since {@code System.console()} says nothing about stderr. */
    private static boolean stderrIsTerminal() {
        return Host.descriptor(2).orElse("").matches("/dev/(pts/|tty).*");
    }

    List<JsonObject> rows() {
        return rows;
    }

    @Override
    public void notice(String line) {
        clearProgress();
        output.notice(line);
    }

    @Override
    public synchronized void progress(String activity, double fraction) {
        if (showsProgress && fraction < 1) {
            output.status(CLEAR_LINE + activity + ": " + (int) (100 * fraction) + "%");
            progressShown = true;
        }
    }

    synchronized void clearProgress() {
        if (progressShown) {
            output.status(CLEAR_LINE);
            progressShown = false;
        }
    }

    @Override
    public synchronized void accepted(String client) {
        peer = client;
    }

    @Override
    public synchronized void measuring() {
        if (cpuAtStart != null) {
            cpuAtStart = CpuUse.now();
        }
    }

    /** Returns a result's own fields, then where and when it ran, and the settings in effect. */
    private JsonObject row(Result result) {
        JsonObject row = result.toJson();
        row.addProperty("verified_bytes", result.compared().bytes());
        row.addProperty("host", host);
        row.addProperty("peer", peer);
        row.addProperty("time", Instant.now().truncatedTo(ChronoUnit.MILLIS).toString());
        row.addProperty("version", Version.number());
        row.addProperty("mtu", result.chosenPort().mtu());
        row.addProperty("inline", result.chosenPort().inline());
        row.addProperty("moderation", result.moderation());
        row.addProperty("warm_up_seconds", plan.warmUp().toMillis() / 1000.0);
        row.addProperty("events", plan.settings().events());
        row.addProperty("rdma_cm", plan.settings().rdmaCm());
        row.addProperty("layer", plan.layer().toString());
        Transport transport = plan.settings().transport();
        row.addProperty("connection", transport.type().name());
        addIfGiven(row, "sl", transport.serviceLevel());
        addIfGiven(row, "tclass", transport.trafficClass());
        addIfGiven(row, "qp_timeout", transport.ackTimeout());
        addIfGiven(row, "outs", transport.readDepth());
        if (cpuAtStart != null) {
            row.addProperty("cpu_util_percent", CpuUse.now().percentSince(cpuAtStart));
        }
        return row;
    }

    private static void addIfGiven(JsonObject row, String field, int value) {
        if (value != Settings.AUTOMATIC) {
            row.addProperty(field, value);
        }
    }

    @Override
    public synchronized void result(Result result) {
        clearProgress();
        JsonObject row = row(result);
        output.json(row);
        if (csv != null) {
            csv.lines(row).forEach(output::text);
        } else {
            if (!headed) {
                headed = true;
                output.text(columns.title() + (result.verified() ? ", every byte verified" : ""));
                output.text(result.chosenPort() + ", "
                        + plan.settings().transport().type() + ", moderation " + result.moderation() + ", warm-up "
                        + Seconds.format(plan.warmUp()) + ", connected by "
                        + (plan.settings().rdmaCm() ? "address" : "endpoint"));
                output.text(columns.table().heading() + (cpuAtStart == null ? "" : CPU_COLUMN.heading()));
            }
            output.text(columns.table().row(columns.cells().apply(result).toArray())
                    + (cpuAtStart == null ? "" : CPU_COLUMN.row(row.get("cpu_util_percent"))));
        }
        if (plan.endless()) {
            output.checkWritable();
        } else {
            rows.add(row);
        }
    }
}

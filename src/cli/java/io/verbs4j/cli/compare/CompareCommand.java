package io.verbs4j.cli.compare;

import com.google.gson.JsonObject;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.common.Table;
import io.verbs4j.cli.report.Report;
import io.verbs4j.cli.report.ReportFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code verbs4j compare}. As with {@code diff}, status 1 is a finding, and a file that cannot be read gives 2. */
@Command(name = "compare", description = "Sets two saved runs of pingpong or bw side by side.")
public final class CompareCommand implements Callable<Integer> {
    /** Keeps the rounding of binary fractions from failing a change of exactly the limit. */
    private static final double TOLERANCE = 1e-9;

    @Parameters(index = "0", paramLabel = "OLD", description = "The output of --json, or a page of --report.")
    private Path oldFile = Path.of("");

    @Parameters(index = "1", paramLabel = "NEW", description = "The same, of the later run.")
    private Path newFile = Path.of("");

    @Option(
            names = "--fail-over",
            paramLabel = "PERCENT",
            description = "Exit with 1 if NEW is worse by more than this, or its run failed.")
    private @Nullable Double limit;

    @Option(
            names = "--measure",
            paramLabel = "FIELD",
            split = ",",
            description = "The fields to compare. Default: p50_us,mean_us,mib_per_s.")
    private List<String> measures = List.of("p50_us", "mean_us", "mib_per_s");

    @Option(names = "--report", paramLabel = "FILE", description = "Also write a self-contained HTML page with charts.")
    private @Nullable Path reportFile;

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() throws IOException {
        checkOptions();
        SavedRun older = SavedRun.read(oldFile);
        SavedRun newer = SavedRun.read(newFile);
        ReportFile report = checkedReport();
        Comparison comparison = new Comparison(older, newer, measures);
        comparison.notes.forEach(note -> output.notice(Output.printable(note)));
        if (comparison.changes.isEmpty()) {
            throw CommandFailure.usage(oldFile + " and " + newFile + " have no test, size and measure in common");
        }
        Table table = new Table("bytes", "measure", "old", "new", "change");
        output.text(table.heading());
        List<JsonObject> rows = new ArrayList<>();
        for (Comparison.Change change : comparison.changes) {
            JsonObject row = json(change);
            rows.add(row);
            output.json(row);
            output.text((table.row(
                                    change.bytes(),
                                    change.measure(),
                                    change.before(),
                                    change.after(),
                                    String.format(Locale.ROOT, "%+.1f%%", change.percent()))
                            + "  " + verdict(change) + "  " + change.test())
                    .stripTrailing());
        }
        if (report != null) {
            report.write(
                    Report.comparison(oldFile.toString(), newFile.toString(), rows, List.copyOf(comparison.notes)));
            output.notice("Wrote " + report);
        }
        long failed = comparison.changes.stream().filter(this::isOverLimit).count();
        if (failed > 0) {
            throw new CommandFailure(
                    newFile + " is worse by more than " + limit + "% in " + failed + " of " + rows.size() + " figures");
        }
        if (limit != null && newer.failure() != null) {
            throw new CommandFailure("the run in " + newFile + " did not finish");
        }
        return 0;
    }

    private void checkOptions() {
        if (limit != null && !(limit >= 0)) {
            throw CommandFailure.usage("--fail-over must be a percentage from 0, not " + limit);
        }
        if (!Comparison.MEASURES.containsAll(measures)) {
            throw CommandFailure.usage(
                    "--measure takes " + String.join(", ", Comparison.MEASURES) + "; not " + measures);
        }
    }

    private @Nullable ReportFile checkedReport() throws IOException {
        if (reportFile == null) {
            return null;
        }
        if (Files.exists(reportFile)
                && (Files.isSameFile(reportFile, oldFile) || Files.isSameFile(reportFile, newFile))) {
            throw CommandFailure.usage("--report would replace one of the two runs; choose another name");
        }
        return ReportFile.checked(reportFile);
    }

    private boolean isOverLimit(Comparison.Change change) {
        return limit != null && change.loss() > limit + TOLERANCE;
    }

    private String verdict(Comparison.Change change) {
        return isOverLimit(change)
                ? "over the limit"
                : change.loss() > 0 ? "worse" : change.loss() < 0 ? "better" : "same";
    }

    private JsonObject json(Comparison.Change change) {
        JsonObject json = new JsonObject();
        json.addProperty("bytes", change.bytes());
        json.addProperty("measure", change.measure());
        json.addProperty("old", change.before());
        json.addProperty("new", change.after());
        json.addProperty(
                "change_percent", Double.isFinite(change.percent()) ? Math.rint(change.percent() * 1000) / 1000 : null);
        json.addProperty("verdict", verdict(change));
        if (!change.test().isEmpty()) {
            json.addProperty("test", change.test());
        }
        return json;
    }
}

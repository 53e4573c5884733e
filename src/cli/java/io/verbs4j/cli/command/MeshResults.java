package io.verbs4j.cli.command;

import com.google.gson.JsonObject;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.common.Table;
import io.verbs4j.cli.report.Csv;
import io.verbs4j.cli.run.MeshRoot;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Prints the pairs of a mesh as they come, and at the end says which link and which rank are the slowest. */
final class MeshResults implements MeshRoot.Listener {
    private static final List<String> FIELDS =
            List.of("rank", "peer_rank", "bytes", "iterations", "mean_us", "p50_us", "p99_us", "max_us");
    private static final Table TABLE =
            new Table("rank", "peer rank", "bytes", "iterations", "mean", "p50", "p99", "max");

    final List<JsonObject> rows = new ArrayList<>();
    final List<String> problems = new ArrayList<>();

    private final Output output;
    private final String title;
    private final @Nullable Csv csv;

    MeshResults(Output output, String title, boolean asCsv) {
        this.output = output;
        this.title = title;
        csv = asCsv ? new Csv() : null;
    }

    @Override
    public void row(JsonObject row) {
        output.json(row);
        if (csv != null) {
            csv.lines(row).forEach(output::text);
        } else {
            if (rows.isEmpty()) {
                output.text(title);
                output.text(TABLE.heading() + "  hosts");
            }
            Object[] cells = FIELDS.stream()
                    .<Object>map(field ->
                            field.endsWith("_us") ? (Object) row.get(field).getAsDouble() : row.get(field))
                    .toArray();
            output.text(TABLE.row(cells) + "  " + row.get("host").getAsString() + ", "
                    + row.get("peer").getAsString());
        }
        rows.add(row);
    }

    @Override
    public void problem(String text) {
        problems.add(text);
        output.notice("Mesh: " + text);
    }

    /** A slow link shows as one pair, and a slow host as all the pairs of its rank. It goes by the first size. */
    void summarize() {
        List<JsonObject> pairs = rows.stream()
                .filter(row -> row.get("bytes").equals(rows.get(0).get("bytes")))
                .toList();
        if (pairs.size() < 2) {
            return;
        }
        JsonObject slowest = Collections.max(pairs, Comparator.comparingDouble(MeshResults::latency));
        Map<String, List<JsonObject>> byRank = new LinkedHashMap<>();
        for (JsonObject pair : pairs) {
            Stream.of(lower(pair), higher(pair))
                    .forEach(rank -> byRank.computeIfAbsent(rank, unused -> new ArrayList<>())
                            .add(pair));
        }
        Map.Entry<String, List<JsonObject>> slowestRank =
                Collections.max(byRank.entrySet(), Comparator.comparingDouble(entry -> median(entry.getValue())));
        output.notice(String.format(
                Locale.ROOT,
                "Mesh: the median pair takes %.3f us. The slowest takes %.3f: %s and %s.",
                median(pairs),
                latency(slowest),
                lower(slowest),
                higher(slowest)));
        output.notice(String.format(
                Locale.ROOT,
                "Mesh: the slowest rank is %s, whose median pair takes %.3f us.",
                slowestRank.getKey(),
                median(slowestRank.getValue())));
    }

    private static String lower(JsonObject pair) {
        return "rank " + pair.get("rank") + " on " + pair.get("host").getAsString();
    }

    private static String higher(JsonObject pair) {
        return "rank " + pair.get("peer_rank") + " on " + pair.get("peer").getAsString();
    }

    private static double latency(JsonObject pair) {
        return pair.get("p50_us").getAsDouble();
    }

    private static double median(List<JsonObject> pairs) {
        return pairs.stream().mapToDouble(MeshResults::latency).sorted().toArray()[(pairs.size() - 1) / 2];
    }
}

package io.verbs4j.cli.report;

import com.google.gson.Gson;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Fills the page's template. The tables are plain HTML, so only the charts need scripts. */
final class Page {
    /** It escapes {@code <}, so no text can end the script element that holds the data. */
    static final Gson JSON = new Gson();

    private static final Pattern SLOT = Pattern.compile("\\{\\{(\\w+)}}");

    private record Column(String field, String heading) {}

    private static final List<Column> COLUMNS = List.of(
            new Column("rank", "Rank"),
            new Column("host", "Host"),
            new Column("peer_rank", "Peer rank"),
            new Column("peer", "Peer"),
            new Column("bytes", "Bytes"),
            new Column("iterations", "Iterations"),
            new Column("mean_us", "Mean, µs"),
            new Column("p50_us", "p50, µs"),
            new Column("p99_us", "p99, µs"),
            new Column("p999_us", "p99.9, µs"),
            new Column("max_us", "Max, µs"),
            new Column("mib_per_s", "MiB/s"),
            new Column("gbit_per_s", "Gbit/s"),
            new Column("mpps", "Million messages/s"),
            new Column("cpu_util_percent", "CPU, %"),
            new Column("verified", "Verified"));

    /** Outside a mesh these are the same in every row, and stand among the facts. */
    private static final Set<String> MESH_ONLY = Set.of("host", "peer");

    private static final List<Column> COMPARISON_COLUMNS = List.of(
            new Column("test", "Test"),
            new Column("bytes", "Bytes"),
            new Column("measure", "Measure"),
            new Column("old", "Old"),
            new Column("new", "New"),
            new Column("change_percent", "Change, %"),
            new Column("verdict", "Verdict"));

    private Page() {}

    static String render(JsonObject report) {
        JsonObject device = report.getAsJsonObject("device");
        return fill(
                report,
                "verbs4j " + Values.text(report.get("command")) + " on " + Values.text(device.get("name")),
                notices(report, device),
                table(report.getAsJsonArray("results"), COLUMNS),
                each(Stream.of("Settings", "Device", "Host"), heading -> facts(report, heading)));
    }

    static String renderComparison(JsonObject report) {
        return fill(
                report,
                "verbs4j compare: " + Values.text(report.get("old")) + " → " + Values.text(report.get("new")),
                each(report.getAsJsonArray("notes").asList().stream(), note -> tag("p", display(note))),
                table(report.getAsJsonArray("changes"), COMPARISON_COLUMNS),
                "");
    }

    private static String fill(JsonObject report, String title, String notices, String results, String facts) {
        String uPlot = "/META-INF/resources/webjars/uplot/" + uPlotVersion();
        Map<String, String> slots = Map.of(
                "title", escape(title),
                "created", escape(Values.text(report.get("created"))),
                "notices", notices,
                "results", results,
                "facts", facts,
                "data", JSON.toJson(report),
                "licence", resource(uPlot + "/LICENSE"),
                "library", resource(uPlot + "/dist/uPlot.iife.min.js"),
                "style", resource(uPlot + "/dist/uPlot.min.css") + resource("page.css"),
                "script", resource("charts.js"));
        // In one pass, so that text which looks like a slot stays text.
        return SLOT.matcher(resource("page.html"))
                .replaceAll(slot -> Matcher.quoteReplacement(Objects.requireNonNull(slots.get(slot.group(1)))));
    }

    private static String notices(JsonObject report, JsonObject device) {
        String failure = report.has("failure")
                ? tag("p class=failure", escape("The run ended early: " + Values.text(report.get("failure"))))
                : "";
        String software = device.get("software").getAsBoolean()
                ? tag(
                        "p",
                        "This is the software device. Its figures measure the binding and this host, not an RDMA network.")
                : "";
        return failure + software;
    }

    private static String table(JsonArray results, List<Column> known) {
        List<JsonObject> rows =
                results.asList().stream().map(JsonElement::getAsJsonObject).toList();
        List<Column> columns = known.stream()
                .filter(column -> rows.stream()
                        .anyMatch(
                                row -> row.has(column.field) && (row.has("rank") || !MESH_ONLY.contains(column.field))))
                .toList();
        return tag("thead", tag("tr", each(columns.stream(), column -> tag("th", column.heading))))
                + tag(
                        "tbody",
                        each(
                                rows.stream(),
                                row -> tag("tr", each(columns.stream(), column -> tag("td", cell(row, column))))));
    }

    private static String cell(JsonObject row, Column column) {
        JsonElement value = row.get(column.field);
        if (value == null || !Values.isNumber(value)) {
            return display(value);
        }
        int decimals =
                switch (column.field) {
                    case "bytes", "iterations", "rank", "peer_rank" -> 0;
                    case "mpps" -> 6;
                    case "old", "new" -> 3;
                    default -> 2;
                };
        return String.format(Locale.ROOT, "%,." + decimals + "f", value.getAsDouble());
    }

    private static String facts(JsonObject report, String heading) {
        JsonObject facts = report.getAsJsonObject(heading.toLowerCase(Locale.ROOT));
        String entries = each(
                facts.entrySet().stream(),
                fact -> tag("dt", escape(fact.getKey().replace('_', ' '))) + tag("dd", display(fact.getValue())));
        return tag("section", tag("h2", heading) + tag("dl", entries));
    }

    private static String display(@Nullable JsonElement value) {
        if (value != null
                && value.isJsonPrimitive()
                && value.getAsJsonPrimitive().isBoolean()) {
            return value.getAsBoolean() ? "yes" : "no";
        }
        return escape(Values.text(value));
    }

    private static <T> String each(Stream<T> items, Function<T, String> markup) {
        return items.map(markup).collect(Collectors.joining("\n"));
    }

    private static String tag(String opening, String markup) {
        return "<" + opening + ">" + markup + "</" + opening.replaceFirst(" .*", "") + ">";
    }

    private static String escape(String text) {
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
    }

    private static String uPlotVersion() {
        Properties build = new Properties();
        try {
            build.load(new StringReader(resource("/META-INF/maven/org.webjars.npm/uplot/pom.properties")));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return build.getProperty("version");
    }

    private static String resource(String name) {
        try (InputStream in = Page.class.getResourceAsStream(name)) {
            if (in == null) {
                throw new IllegalStateException("reports need " + name + ", which verbs4j-cli.jar has");
            }
            return new String(in.readAllBytes(), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}

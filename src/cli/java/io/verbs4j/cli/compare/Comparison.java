package io.verbs4j.cli.compare;

import com.google.gson.JsonObject;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.common.Sizes;
import io.verbs4j.cli.report.Values;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Two saved runs, matched test by test and size by size. */
final class Comparison {
    /** The fields that can be compared. Those in microseconds are better when lower. */
    static final List<String> MEASURES =
            List.of("p50_us", "mean_us", "min_us", "p99_us", "p999_us", "max_us", "mib_per_s", "gbit_per_s", "mpps");

    /** The settings that tell the tests of one file apart, where it holds several. */
    private static final List<String> TESTS = List.of(
            "op",
            "connection",
            "layer",
            "queue_pairs",
            "bidirectional",
            "ranks",
            "events",
            "rdma_cm",
            "tx_depth",
            "post_list",
            "verified",
            "device");

    private static final List<String> OTHER_SETTINGS = List.of(
            "port", "gid_index", "mtu", "inline", "moderation", "rx_depth", "warm_up_seconds", "peer_program", "host");

    /** Rows have these only when the user gave them. */
    private static final List<String> OPTIONAL_SETTINGS = List.of("sl", "tclass", "qp_timeout", "outs");

    private record Key(boolean latency, String test, long bytes) {
        @Override
        public String toString() {
            return (latency ? "latency" : "bandwidth") + " at " + Sizes.format(bytes)
                    + (test.isEmpty() ? "" : " (" + test + ")");
        }
    }

    /** One figure of both runs. {@code test} is empty unless a file holds several tests, or the pairs of a mesh. */
    record Change(String test, long bytes, String measure, double before, double after) {
        /** Returns the change in percent of the old figure, which is infinite from 0. */
        double percent() {
            return before == after ? 0 : 100 * (after - before) / before;
        }

        /** Returns by how many percent the new figure is worse, which is negative if it is better. */
        double loss() {
            return measure.endsWith("_us") ? percent() : -percent();
        }
    }

    final List<Change> changes = new ArrayList<>();

    /** What the reader should know before trusting the figures. */
    final Set<String> notes = new LinkedHashSet<>();

    Comparison(SavedRun older, SavedRun newer, List<String> measures) {
        List<String> telling = TESTS.stream()
                .filter(field -> varies(older, field) || varies(newer, field))
                .toList();
        Map<Key, List<JsonObject>> before = group(older, telling);
        Map<Key, List<JsonObject>> after = group(newer, telling);
        before.forEach((key, oldRows) -> {
            List<JsonObject> newRows = after.get(key);
            if (newRows != null) {
                noteSettings(oldRows.get(0), newRows.get(0));
                for (String measure : measures) {
                    median(oldRows, measure)
                            .ifPresent(from -> median(newRows, measure)
                                    .ifPresent(to -> changes.add(new Change(key.test, key.bytes, measure, from, to))));
                }
            }
        });
        noteGaps(older, before, after);
        noteGaps(newer, after, before);
    }

    /** Says whether a file has two values of a setting at one size. The ranks of a mesh are told apart by their numbers. */
    private static boolean varies(SavedRun run, String field) {
        return group(run, List.of()).values().stream()
                .anyMatch(rows -> rows.stream()
                                .map(row -> Values.text(row.get(field)))
                                .distinct()
                                .count()
                        > 1);
    }

    private static Map<Key, List<JsonObject>> group(SavedRun run, List<String> telling) {
        return run.rows().stream()
                .collect(Collectors.groupingBy(row -> key(row, telling), LinkedHashMap::new, Collectors.toList()));
    }

    private static Key key(JsonObject row, List<String> telling) {
        String test = Stream.concat(telling.stream(), Stream.of("rank", "peer_rank"))
                .filter(row::has)
                .map(field -> field + " " + Values.text(row.get(field)))
                .collect(Collectors.joining(", "));
        return new Key(
                !row.has("mib_per_s"), Output.printable(test), row.get("bytes").getAsLong());
    }

    private static OptionalDouble median(List<JsonObject> rows, String measure) {
        double[] values = rows.stream()
                .filter(row -> row.has(measure))
                .mapToDouble(row -> row.get(measure).getAsDouble())
                .sorted()
                .toArray();
        return values.length == 0
                ? OptionalDouble.empty()
                : OptionalDouble.of(values[(values.length - 1) / 2] / 2 + values[values.length / 2] / 2);
    }

    /** A setting that only one file states cannot be compared, as with the rows of an older release. */
    private void noteSettings(JsonObject older, JsonObject newer) {
        Stream.of(TESTS, OTHER_SETTINGS, OPTIONAL_SETTINGS)
                .flatMap(List::stream)
                .filter(field -> (older.has(field) && newer.has(field)) || OPTIONAL_SETTINGS.contains(field))
                .filter(field -> !Objects.equals(older.get(field), newer.get(field)))
                .forEach(field -> notes.add("The settings differ: " + field + " was " + setting(older, field)
                        + ", and is now " + setting(newer, field) + "."));
    }

    private static String setting(JsonObject row, String field) {
        return row.has(field) ? Values.text(row.get(field)) : "the default";
    }

    private void noteGaps(SavedRun run, Map<Key, List<JsonObject>> own, Map<Key, List<JsonObject>> other) {
        String alone = own.keySet().stream()
                .filter(key -> !other.containsKey(key))
                .map(Key::toString)
                .collect(Collectors.joining("; "));
        if (!alone.isEmpty()) {
            notes.add("Only " + run.file() + " has " + alone + ".");
        }
        if (own.values().stream().anyMatch(rows -> rows.size() > 1)) {
            notes.add(run.file() + " repeats tests, so its figures are their medians.");
        }
        if (run.failure() != null) {
            notes.add("The run in " + run.file() + " failed: " + run.failure());
        }
    }
}

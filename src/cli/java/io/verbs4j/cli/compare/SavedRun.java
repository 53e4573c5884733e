package io.verbs4j.cli.compare;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonPrimitive;
import com.google.gson.Strictness;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.common.Sizes;
import io.verbs4j.cli.report.Report;
import io.verbs4j.cli.report.Values;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The results in a file: the lines of {@code --json}, or an HTML report, of any release.
 *
 * @param rows each with the settings of its report, if it has one
 * @param failure why the run ended early, if the file says so
 */
record SavedRun(Path file, List<JsonObject> rows, @Nullable String failure) {
    private static final int LARGEST_FILE = 256 << 20;
    private static final int LONGEST_QUOTE = 60;
    private static final Gson JSON =
            new GsonBuilder().setStrictness(Strictness.STRICT).create();
    private static final Pattern REPORT = Pattern.compile("id=\"verbs4j-report\"[^>]*>([^<]*)</script>");

    /** How the lines start that any release, its launcher or the JVM print on stderr, and that {@code 2>&1} saves too. */
    private static final Pattern NOTICE =
            Pattern.compile("verbs4j: |No active RDMA hardware|This host has no RDMA hardware"
                    + "|Listening on |Wrote |Served an? |The run of |The ([0-9]+ )?ends |Mesh: |WARNING: |(NOTE: )?Picked up "
                    + "|(OpenJDK|Java HotSpot).* warning: |\\[[0-9.]+s]\\[warning|#");

    static SavedRun read(Path file) {
        String text = text(file);
        return text.stripLeading().startsWith("<") ? ofReport(file, text) : ofLines(file, text);
    }

    /** PowerShell saves output as UTF-16, with a byte order mark. Marks are dropped anywhere, since files get joined. */
    private static String text(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(LARGEST_FILE + 1);
            if (bytes.length > LARGEST_FILE) {
                throw new IOException("it has more than " + Sizes.format(LARGEST_FILE));
            }
            boolean wide = bytes.length > 0 && (bytes[0] & 0xfe) == 0xfe;
            return new String(bytes, wide ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8).replace("\ufeff", "");
        } catch (NoSuchFileException e) {
            throw CommandFailure.usage("cannot read " + file + ": there is no such file");
        } catch (AccessDeniedException e) {
            throw CommandFailure.usage("cannot read " + file + ": permission denied");
        } catch (IOException e) {
            throw CommandFailure.usage("cannot read " + file + ": " + e.getMessage());
        }
    }

    private static SavedRun ofLines(Path file, String text) {
        List<JsonObject> rows = new ArrayList<>();
        String failure = null;
        int number = 0;
        for (String line : text.lines().map(String::strip).toList()) {
            number++;
            if (line.startsWith("verbs4j: ") && !line.startsWith("verbs4j: building ")) {
                failure = line.substring("verbs4j: ".length());
            } else if (!line.isEmpty() && !NOTICE.matcher(line).lookingAt()) {
                String place = file + ", line " + number;
                rows.add(checked(object(line, place), place));
            }
        }
        if (rows.isEmpty()) {
            throw CommandFailure.usage(file + " has no result; save a run of pingpong or bw with --json or --report");
        }
        return new SavedRun(file, rows, failure);
    }

    private static SavedRun ofReport(Path file, String text) {
        Matcher data = REPORT.matcher(text);
        if (!data.find()) {
            throw CommandFailure.usage(
                    file + ", line " + text.lines().count() + ": the page ends without the data of a verbs4j report");
        }
        String place =
                file + ", line " + text.substring(0, data.start(1)).lines().count();
        JsonObject report = object(data.group(1), place);
        if (!new JsonPrimitive(Report.VERSION).equals(report.get("version"))) {
            throw CommandFailure.usage(place + ": the report has version " + report.get("version")
                    + ", and this release reads " + Report.VERSION);
        }
        if (!(report.get("results") instanceof JsonArray results) || results.isEmpty()) {
            throw CommandFailure.usage(place + ": the page has no results of pingpong or bw");
        }
        List<JsonObject> rows = new ArrayList<>();
        for (JsonElement result : results) {
            JsonObject row = checked(object(result.toString(), place), place);
            if (report.get("settings") instanceof JsonObject settings) {
                settings.asMap().forEach(row.asMap()::putIfAbsent);
            }
            rows.add(row);
        }
        return new SavedRun(file, rows, report.has("failure") ? Values.text(report.get("failure")) : null);
    }

    private static JsonObject object(String text, String place) {
        try {
            if (JSON.fromJson(text, JsonElement.class) instanceof JsonObject object) {
                return object;
            }
        } catch (JsonParseException e) {
            // Gson's message speaks of its own settings; the one below speaks of the file.
        }
        String quote = text.length() > LONGEST_QUOTE ? text.substring(0, LONGEST_QUOTE) + "..." : text;
        throw CommandFailure.usage(
                place + ": expected a whole JSON object on one line, as --json prints it, and found: "
                        + Output.printable(quote));
    }

    /** Checks the figures, and fills in what rows of 0.1.0 leave unsaid. */
    private static JsonObject checked(JsonObject row, String place) {
        if (!row.has("bytes") || !(row.has("mean_us") || row.has("p50_us") || row.has("mib_per_s"))) {
            throw CommandFailure.usage(place + ": this is no result of pingpong or bw");
        }
        for (String field : Stream.concat(Stream.of("bytes", "rank", "peer_rank"), Comparison.MEASURES.stream())
                .toList()) {
            JsonElement value = row.get(field);
            if (value != null
                    && !(Values.isNumber(value) && value.getAsDouble() >= 0 && Double.isFinite(value.getAsDouble()))) {
                throw CommandFailure.usage(place + ": \"" + field + "\" must be a number that is not negative, not "
                        + Output.printable(value.toString()));
            }
        }
        Map.of("op", "send", "connection", "RC", "layer", "verbs")
                .forEach((field, value) -> row.asMap().putIfAbsent(field, new JsonPrimitive(value)));
        return row;
    }
}

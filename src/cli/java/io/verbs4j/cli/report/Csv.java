package io.verbs4j.cli.report;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Turns the rows of one run into CSV (RFC 4180). The first row's fields are the columns. Not thread-safe. */
public final class Csv {
    private List<String> columns = List.of();

    /** Returns a row's line, after the header if it is the first. */
    public List<String> lines(JsonObject row) {
        boolean first = columns.isEmpty();
        if (first) {
            columns = List.copyOf(row.keySet());
        }
        String line = columns.stream().map(name -> cell(row.get(name))).collect(Collectors.joining(","));
        return first
                ? List.of(
                        columns.stream()
                                .map(name -> cell(new JsonPrimitive(name)))
                                .collect(Collectors.joining(",")),
                        line)
                : List.of(line);
    }

    private static String cell(@Nullable JsonElement value) {
        String text = Values.text(value);
        // A spreadsheet would run such text as a formula.
        if (!Values.isNumber(value) && text.matches("(?s)[=+\\-@\t\r].*")) {
            text = "'" + text;
        }
        return text.matches("(?s).*[,\"\r\n].*") ? '"' + text.replace("\"", "\"\"") + '"' : text;
    }
}

package io.verbs4j.cli.common;

import java.util.List;
import java.util.Locale;

/** Right-aligned columns of a fixed width, so that each row can be printed as soon as it is known. */
public final class Table {
    private static final int NARROWEST = 10;

    private final List<String> headings;

    public Table(String... headings) {
        this.headings = List.of(headings);
    }

    public String heading() {
        return row(headings.toArray());
    }

    /** Lays out one cell for each heading. A {@code Double} gets three decimals. */
    public String row(Object... cells) {
        StringBuilder line = new StringBuilder();
        for (int column = 0; column < cells.length; column++) {
            Object cell = cells[column];
            String text = cell instanceof Double number ? String.format(Locale.ROOT, "%.3f", number) : cell.toString();
            int width = Math.max(NARROWEST, headings.get(column).length());
            line.append(" ".repeat(Math.max(1, width + 1 - text.length()))).append(text);
        }
        return line.toString();
    }
}

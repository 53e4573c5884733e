package io.verbs4j.cli.command;

import io.verbs4j.cli.common.Table;
import io.verbs4j.cli.measure.Result;
import java.util.List;
import java.util.function.Function;

/**
 * How a test's results look as a table.
 *
 * @param title what was measured
 */
record Columns(String title, Table table, Function<Result, List<Object>> cells) {}

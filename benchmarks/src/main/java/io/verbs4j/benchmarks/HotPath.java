package io.verbs4j.benchmarks;

import com.google.gson.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.format.OutputFormatFactory;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Runs the JMH benchmarks in rounds, so that a busy spell of the host hits them all alike, and prints their ratios. */
@Command(name = "hot-path", description = "Measures the binding alone, beside a JNI call, C, bare Java and plain JNA.")
final class HotPath implements Callable<Integer> {
    private static final String YARDSTICK = "InC.jniCall";

    private record Ratio(String field, String measured, String against) {}

    private static final List<Ratio> RATIOS = List.of(
            new Ratio("empty_poll_x", "Posting.emptyPoll", YARDSTICK),
            new Ratio("post_poll_x", "Posting.postPoll", YARDSTICK),
            new Ratio("batch32_x", "Posting.batch32", YARDSTICK),
            new Ratio("run32_x", "Posting.run32", YARDSTICK),
            new Ratio("bare_empty_poll_x", "InBareJava.emptyPoll", YARDSTICK),
            new Ratio("bare_post_poll_x", "InBareJava.postPoll", YARDSTICK),
            new Ratio("bare_batch32_x", "InBareJava.batch32", YARDSTICK),
            new Ratio("inline_send_x", "Posting.inlineSend", "Posting.postPoll"),
            new Ratio("post_pooled_x", "Buffers.postPooled", "Posting.postPoll"),
            new Ratio("post_netty_x", "Buffers.postNetty", "Posting.postPoll"),
            new Ratio("many_pairs_x", "Posting.manyQueuePairs 1000", "Posting.manyQueuePairs 10"),
            new Ratio("queue_pairs_1000_x", "Posting.manyQueuePairs 1000", "Posting.manyQueuePairs 10"),
            new Ratio("netty_allocate_x", "Buffers.nettyAllocate", "Buffers.nettyAllocateUnregistered"),
            new Ratio("regions_100000_x", "Registering.amongMany 100000", "Registering.amongMany 100"));

    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    @Option(names = "--rounds", paramLabel = "N", description = "Fresh JVMs per benchmark (default: ${DEFAULT-VALUE}).")
    int rounds = 3;

    @Option(names = "--only", paramLabel = "REGEX", description = "Run the benchmarks whose names match.")
    String only = ".";

    @Option(names = "--verbose", description = "Show JMH's own output on stderr.")
    boolean verbose;

    private final Map<String, Samples> nanos = new TreeMap<>();
    private final Map<String, Samples> garbage = new TreeMap<>();

    @Override
    public Integer call() throws RunnerException {
        if (rounds < 1) {
            throw new IllegalArgumentException("--rounds must be at least 1");
        }
        Options options = new OptionsBuilder()
                .include(only)
                .include(YARDSTICK)
                .mode(Mode.AverageTime)
                .timeUnit(TimeUnit.NANOSECONDS)
                .forks(1)
                .warmupIterations(4)
                .warmupTime(TimeValue.milliseconds(300))
                .measurementIterations(5)
                .measurementTime(TimeValue.milliseconds(200))
                .addProfiler(GCProfiler.class)
                .shouldFailOnError(true)
                .build();
        VerboseMode mode = verbose ? VerboseMode.NORMAL : VerboseMode.SILENT;
        for (int round = 1; round <= rounds; round++) {
            System.err.printf("round %d of %d%n", round, rounds);
            new Runner(options, OutputFormatFactory.createFormatInstance(System.err, mode))
                    .run()
                    .forEach(this::record);
        }
        if (json) {
            System.out.println(toJson());
        } else {
            printTable();
        }
        return 0;
    }

    private void record(RunResult result) {
        BenchmarkParams benchmark = result.getParams();
        StringBuilder name = new StringBuilder(
                benchmark.getBenchmark().substring(getClass().getPackageName().length() + 1));
        benchmark.getParamsKeys().forEach(key -> name.append(' ').append(benchmark.getParam(key)));
        nanos.computeIfAbsent(name.toString(), key -> new Samples())
                .add(result.getPrimaryResult().getStatistics().getPercentile(50));
        garbage.computeIfAbsent(name.toString(), key -> new Samples())
                .add(Objects.requireNonNull(result.getSecondaryResults().get("gc.alloc.rate.norm"))
                        .getStatistics()
                        .getPercentile(50));
    }

    private static double median(Map<String, Samples> figures, String name) {
        return Objects.requireNonNull(figures.get(name)).median();
    }

    /** Returns the headline figures, of those that were measured. */
    private JsonObject headlines() {
        JsonObject figures = new JsonObject();
        for (Ratio ratio : RATIOS) {
            if (nanos.containsKey(ratio.measured) && nanos.containsKey(ratio.against)) {
                figures.addProperty(
                        ratio.field, Samples.rounded(median(nanos, ratio.measured) / median(nanos, ratio.against)));
            }
        }
        // JMH's own few thousand bytes an iteration reach the second decimal. One object in a batch would be 0.5.
        garbage.keySet().stream()
                .filter(name -> name.startsWith("Posting.") || name.startsWith("Buffers.post"))
                .filter(name -> !name.equals("Posting.newThread"))
                .mapToDouble(name -> median(garbage, name))
                .max()
                .ifPresent(most -> figures.addProperty("bytes_per_op", Math.round(most * 10) / 10.0));
        return figures;
    }

    private JsonObject toJson() {
        JsonObject times = new JsonObject();
        nanos.forEach((name, samples) -> times.add(name, samples.toJson()));
        JsonObject all = headlines();
        all.addProperty("java", Runtime.version().toString());
        all.add("nanoseconds", times);
        return all;
    }

    private void printTable() {
        System.out.printf("Java %s, medians of %d rounds%n%n", Runtime.version(), rounds);
        System.out.printf("%-36s %32s %10s %10s%n", "benchmark", "ns per operation (range)", "JNI calls", "garbage B");
        nanos.forEach((name, samples) -> System.out.printf(
                "%-36s %32s %10.2f %10.1f%n",
                name, samples, samples.median() / median(nanos, YARDSTICK), median(garbage, name)));
        System.out.println();
        headlines().entrySet().forEach(figure -> System.out.printf("%-20s %s%n", figure.getKey(), figure.getValue()));
    }
}

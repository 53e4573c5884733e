package io.verbs4j.benchmarks;

import com.google.gson.JsonObject;
import io.verbs4j.Device;
import io.verbs4j.Rdma;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Runs verbs4j and its rival in turn, with equal settings, and prints the medians and their ratio. Each run gives its mean,
 * or against perftest's latency tools its median. */
@Command(name = "versus-c", description = "Compares with ibv_rc_pingpong, perftest, bare Java and loopback TCP.")
final class VersusC implements Callable<Integer> {
    /** The columns of perftest: bytes, iterations, peak, average, message rate. */
    private static final String BANDWIDTH = "^ \\d+ +\\d+ +[\\d.]+ +([\\d.]+)";

    private static final String RATE = "^ \\d+ +\\d+ +[\\d.]+ +[\\d.]+\\s+([\\d.]+)";

    /** The columns of its latency tools: bytes, iterations, least, most, median. */
    private static final String MEDIAN = "^ \\d+ +\\d+ +[\\d.]+ +[\\d.]+ +([\\d.]+)";

    /** One row. A latency is better when the ratio is low, and a rate when it is high. */
    record Contest(
            String field,
            String title,
            String rival,
            Callable<Double> ours,
            Callable<Double> theirs,
            @Nullable Callable<Double> floor,
            Samples java,
            Samples other,
            Samples bare) {
        Contest(
                String field,
                String title,
                String rival,
                Callable<Double> ours,
                Callable<Double> theirs,
                @Nullable Callable<Double> floor) {
            this(field, title, rival, ours, theirs, floor, new Samples(), new Samples(), new Samples());
        }

        double ratio() {
            return java.median() / other.median();
        }
    }

    @Option(
            names = {"-d", "--device"},
            paramLabel = "NAME",
            description = "The device (default: ${DEFAULT-VALUE}).")
    String device = "soft0";

    @Option(names = "--rounds", paramLabel = "N", description = "Runs of each side (default: ${DEFAULT-VALUE}).")
    int rounds = 5;

    @Option(names = "--only", paramLabel = "REGEX", description = "Run the rows whose JSON fields match.")
    String only = ".";

    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    @Option(names = "--chart", paramLabel = "FILE.png", description = "Also draw a chart.")
    @Nullable
    Path chart;

    /** perftest sends nothing inline on a device that it does not know, so neither side does. */
    private static Contest medianLatency(Tools tools, String operation) {
        String options = " -s 8 -n 1000000" + (operation.equals("read") ? "" : " -I 0");
        String tool = "ib_" + operation + "_lat";
        return new Contest(
                operation + "_latency",
                "8 B " + operation + " median, us",
                tool,
                () -> tools.java("pingpong", "--op " + operation + options, "p50_us"),
                () -> tools.stock(tool + " -F" + options, "-x", MEDIAN),
                null);
    }

    private static List<Contest> contests(Tools tools) {
        String pingPong = " -s 8 -n 2000000 -r 500 -m 1024";
        String large = " -s 65536 -n 100000 -t 128";
        String small = " -s 8 -n 1000000 -t 128";
        Callable<Double> latency = () -> tools.java("pingpong", pingPong, "mean_us");
        return List.of(
                // The tool's rate has more digits than its time. A round trip moves 128 bits.
                new Contest(
                        "latency",
                        "8 B latency, us",
                        "ibv_rc_pingpong",
                        latency,
                        () -> 64 / tools.stock("ibv_rc_pingpong" + pingPong, "-g", "([\\d.]+) Mbit/sec"),
                        () -> tools.bare("send", 8, 2_000_000) / 2000),
                new Contest(
                        "write",
                        "64 KiB writes, MiB/s",
                        "ib_write_bw",
                        () -> tools.java("bw", large, "mib_per_s"),
                        () -> tools.stock("ib_write_bw -F" + large, "-x", BANDWIDTH),
                        () -> 1e9 / 16 / tools.bare("write", 65536, 100_000)),
                new Contest(
                        "read",
                        "64 KiB reads, MiB/s",
                        "ib_read_bw",
                        () -> tools.java("bw", "--op read" + large, "mib_per_s"),
                        () -> tools.stock("ib_read_bw -F" + large, "-x", BANDWIDTH),
                        () -> 1e9 / 16 / tools.bare("read", 65536, 100_000)),
                new Contest(
                        "rate",
                        "8 B writes, million/s",
                        "ib_write_bw",
                        () -> tools.java("bw", small, "mpps"),
                        () -> tools.stock("ib_write_bw -F" + small, "-x", RATE),
                        () -> 1000 / tools.bare("write", 8, 1_000_000)),
                medianLatency(tools, "send"),
                medianLatency(tools, "write"),
                medianLatency(tools, "read"),
                new Contest("tcp_latency", "8 B latency, us", "Java on TCP", latency, LoopbackTcp::latency, null));
    }

    @Override
    public Integer call() throws Exception {
        if (rounds < 1) {
            throw new IllegalArgumentException("--rounds must be at least 1");
        }
        List<Contest> contests;
        try (Device opened = Rdma.open(device)) {
            contests = contests(new Tools(opened)).stream()
                    .filter(contest ->
                            Pattern.compile(only).matcher(contest.field).find())
                    .toList();
        }
        for (int round = 1; round <= rounds; round++) {
            System.err.printf("round %d of %d%n", round, rounds);
            for (Contest contest : contests) {
                contest.java.add(contest.ours.call());
                contest.other.add(contest.theirs.call());
                if (contest.floor != null) {
                    contest.bare.add(contest.floor.call());
                }
            }
        }
        if (json) {
            System.out.println(toJson(contests));
        } else {
            printTable(contests);
        }
        if (chart != null) {
            Chart.draw(
                    contests,
                    "verbs4j on " + device + ", Java " + Runtime.version().feature(),
                    chart);
        }
        return 0;
    }

    private JsonObject toJson(List<Contest> contests) {
        JsonObject all = new JsonObject();
        all.addProperty("device", device);
        all.addProperty("java", Runtime.version().toString());
        for (Contest contest : contests) {
            JsonObject row = new JsonObject();
            row.add("verbs4j", contest.java.toJson());
            row.add("rival", contest.other.toJson());
            if (contest.floor != null) {
                row.add("bare_java", contest.bare.toJson());
                all.addProperty(
                        contest.field + "_bare_x", Samples.rounded(contest.bare.median() / contest.other.median()));
            }
            all.addProperty(contest.field + "_x", Samples.rounded(contest.ratio()));
            all.add(contest.field, row);
        }
        return all;
    }

    private void printTable(List<Contest> contests) {
        System.out.printf("%s, Java %s, medians of %d runs (range)%n%n", device, Runtime.version(), rounds);
        System.out.printf(
                "%-22s %-16s %26s %26s %6s %26s%n", "measure", "rival", "verbs4j", "rival", "ratio", "bare Java");
        for (Contest contest : contests) {
            System.out.printf(
                    "%-22s %-16s %26s %26s %6.2f %26s%n",
                    contest.title,
                    contest.rival,
                    contest.java,
                    contest.other,
                    contest.ratio(),
                    contest.floor == null ? "" : contest.bare);
        }
    }
}

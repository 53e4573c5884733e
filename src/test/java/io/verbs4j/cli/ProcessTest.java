package io.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.verbs4j.Device;
import io.verbs4j.PinnedMemory;
import io.verbs4j.Rdma;
import io.verbs4j.cli.report.Csv;
import io.verbs4j.cli.report.Report;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.TestDevice;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The commands as processes of their own. */
final class ProcessTest {
    private static final String SERVER = "--listen --bind 127.0.0.1 -p 0 -d soft0";

    @TempDir
    Path folder;

    private ChildJvm.Result run(Map<String, String> environment, String words) throws Exception {
        try (ChildJvm child = Cli.start(environment, words)) {
            return child.finish();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"--ranks 4", "-a", "-a -e"})
    void aSweepIsVerifiedAndEveryProcessEndsWithNothingPinned(String how) throws Exception {
        Path audit = folder.resolve("audit");
        List<JsonObject> rows =
                Cli.rows(run(Map.of("SOFTVERBS_AUDIT", audit.toString()), Cli.quick("pingpong --verify -n 3 " + how)));

        assertThat(rows)
                .hasSize(24)
                .allSatisfy(row -> assertThat(row.keySet())
                        .contains(
                                "device",
                                "gid",
                                "bytes",
                                "iterations",
                                "ranks",
                                "mean_us",
                                "p50_us",
                                "p99_us",
                                "p999_us",
                                "max_us",
                                "verified"));
        assertThat(List.of(rows.get(0), rows.get(23)))
                .map(row -> row.get("bytes").getAsInt())
                .containsExactly(0, 4 << 20);
        assertThat(Files.readAllLines(audit))
                .hasSize(rows.get(0).get("ranks").getAsInt())
                .allMatch(line -> line.contains("\"objects\":0,\"pinned_bytes\":0,"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"--op send -D 0.2 -q 2 -b", "--op read -R --verify -n 100"})
    void aServerTakesTheTestFromItsClient(String test) throws Exception {
        try (ChildJvm server = Cli.start(Map.of(), "bw " + SERVER)) {
            JsonObject row = Cli.rows(Cli.run(Cli.quick("bw 127.0.0.1 -p " + Cli.port(server) + " " + test)))
                    .get(0);

            assertThat(row.get("mib_per_s").getAsDouble() / row.get("mpps").getAsDouble())
                    .isCloseTo(62_500, org.assertj.core.data.Offset.offset(1.0));
            assertThat(server.finish().status()).isZero();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"pingpong -n 100000000000", "bw -D 100"})
    void aServerThatDiesEndsItsClient(String test) throws Exception {
        try (Device device = Rdma.open("soft0");
                ChildJvm server = Cli.start(Map.of(), "bw " + SERVER)) {
            long before = requestBytes(device);
            String words = Cli.quick(test + " -s 4K 127.0.0.1 -p " + Cli.port(server));
            CompletableFuture<ChildJvm.Result> client = CompletableFuture.supplyAsync(() -> Cli.run(words));
            Eventually.holds("traffic", () -> client.isDone() || requestBytes(device) - before > 1 << 20);
            server.process().destroyForcibly();

            assertThat(Cli.failure(ConnectionRig.await(client), 1))
                    .containsAnyOf("went away", "the peer did not answer");
        }
        assertThat(PinnedMemory.pinnedBytes()).isZero();
    }

    private static long requestBytes(Device device) {
        return device.counters(1).stream()
                .filter(counter -> counter.name().equals("request_bytes"))
                .mapToLong(counter -> counter.value())
                .sum();
    }

    @Test
    void anEmptyMessageThroughNettyStillTravels() {
        try (Device device = Rdma.open("soft0")) {
            long before = requestBytes(device);
            Cli.rows(
                    Cli.run("pingpong --layer netty -s 0 -n 500 -e --verify -d soft0 --in-process --warm-up 0 --json"));

            assertThat(requestBytes(device) - before).isGreaterThanOrEqualTo(2 * 500);
        }
    }

    @Test
    void resultsThatAFullDiskLosesFailTheCommand() throws Exception {
        List<String> command = new ArrayList<>(List.of("sh", "-c", "exec \"$@\" >/dev/full", "sh"));
        command.addAll(ChildJvm.command(List.of(), Main.class, "--version"));
        try (ChildJvm child = new ChildJvm(command, Map.of())) {
            assertThat(Cli.failure(child.finish(), 1)).contains("cannot write to stdout");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"counters --watch 0.01", "bw --run_infinitely -n 5 --in-process --warm-up 0"})
    void anEndlessCommandEndsWithItsReader(String words) throws Exception {
        PrintWriter closed = new PrintWriter(new StringWriter());
        closed.close();
        StringWriter err = new StringWriter();
        CompletableFuture<Integer> status = CompletableFuture.supplyAsync(
                () -> Main.run(closed, new PrintWriter(err), (words + " -d soft0").split(" ", -1)));

        assertThat(ConnectionRig.await(status)).isOne();
        assertThat(err.toString()).contains("cannot write to stdout");
    }

    @Test
    void aPeerProcessMayPrintMoreThanAPipeHolds() throws Exception {
        ChildJvm.Result result = run(Map.of("JAVA_TOOL_OPTIONS", "-verbose:class"), Cli.quick("pingpong -e -n 5"));

        assertThat(result.out().length()).isGreaterThan(64 << 10);
        assertThat(result.status()).as(result.err()).isZero();
    }

    @Test
    void aPeerProcessEndsWhenItsParentIsKilled() throws Exception {
        try (ChildJvm parent = Cli.start(Map.of(), Cli.quick("pingpong -a -e -n 3000"))) {
            parent.awaitLine("mean_us");
            ProcessHandle peer = parent.process().children().findFirst().orElseThrow();
            parent.process().destroyForcibly();

            // With no parent, it may stay a zombie.
            Eventually.holds("the peer's end", () -> peer.info().command().isEmpty());
        }
    }

    @ParameterizedTest
    @CsvSource({"port-down, down", "remove, removed"})
    void aFaultUnderTrafficGivesOneMessage(String fault, String word) throws Exception {
        // Only the client has the fault. If its peer had it too, that might strike first, and show as a disconnect.
        try (ChildJvm server = Cli.start(Map.of(), "bw " + SERVER)) {
            String client = Cli.quick("bw -R -D 100 127.0.0.1 -p " + Cli.port(server));
            assertThat(Cli.failure(run(Map.of("SOFTVERBS_FAULT", fault + ":soft0:300"), client), 1))
                    .contains(word);
        }
    }

    @ParameterizedTest
    @CsvSource({"return, 24576", "exit, 24576", "exception, 24576", "sigterm, 24576", "halt, 0", "kill, 0"})
    void leakShowsWhoLeakedAndWhatWasReleased(String ending, long released) {
        JsonObject row = Cli.rows(Cli.run("leak -d soft0 --json --regions 3 --size 5000 --exit " + ending))
                .get(0);

        assertThat(Stream.of("leaked_regions", "leaked_bytes", "released_by_library_bytes")
                        .map(field -> row.get(field).getAsLong()))
                .containsExactly(3L, 24576L, released);
        assertThat(row.get("sites").toString()).contains("Leaker.leak");
    }

    @Test
    void withSoftPreloadsTheDeviceAndPassesOnOptionsAndStatus() throws Exception {
        try (ChildJvm child = new ChildJvm(
                List.of(),
                Map.of(),
                Main.class,
                "with-soft",
                "sh",
                "-c",
                "grep -c libsoftverbs /proc/$$/maps; exit 7",
                "--help")) {
            ChildJvm.Result result = child.finish();

            assertThat(result.status()).isEqualTo(7);
            assertThat(Integer.parseInt(result.out().strip())).isPositive();
        }
    }

    @Test
    void aReportAndCsvHoldTheResults() throws Exception {
        Path page = folder.resolve("a<b.html");
        ChildJvm.Result result = Cli.run("bw -d soft0 --in-process --warm-up 0 -n 5 -a --csv --report " + page);

        assertThat(result.out().lines()).hasSize(24).first().asString().contains("bytes,iterations", "mib_per_s");
        Matcher data = Pattern.compile("id=\"verbs4j-report\"[^>]*>(.*?)</script>", Pattern.DOTALL)
                .matcher(Files.readString(page));
        assertThat(data.find()).isTrue();
        JsonObject report = JsonParser.parseString(data.group(1)).getAsJsonObject();
        assertThat(report.get("version").getAsInt()).isOne();
        assertThat(report.getAsJsonArray("results")).hasSize(23);
        assertThat(Files.readString(page)).contains("uPlot").doesNotContain("<script src", "<link ");
    }

    @Test
    void hostileTextStaysTextInAReportAndInCsv() {
        JsonObject row = new JsonObject();
        row.addProperty("@device", "=1+1,\"x\"");
        try (Device device = TestDevice.open()) {
            assertThat(Report.page(
                            "bw", device.info(), Map.of("peer", "</script><img src=x>"), List.of(), "<img src=y>"))
                    .doesNotContain("<img");
        }
        assertThat(new Csv().lines(row)).containsExactly("'@device", "\"'=1+1,\"\"x\"\"\"");
    }
}

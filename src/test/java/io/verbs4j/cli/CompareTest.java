package io.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.Damage;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

final class CompareTest {
    /** Rows as 0.1.0 printed them. */
    private static final String LATENCY =
            "{\"device\":\"soft0\",\"bytes\":8,\"iterations\":10,\"ranks\":2,\"mean_us\":2.0,\"p50_us\":1.0,\"verified\":false}";

    private static final String BANDWIDTH =
            "{\"device\":\"soft0\",\"op\":\"write\",\"bytes\":64,\"queue_pairs\":1,\"mib_per_s\":200.0}";

    @TempDir
    Path folder;

    private ChildJvm.Result compare(String older, String newer, Charset charset, String options) throws IOException {
        return Cli.run("compare " + Files.writeString(folder.resolve("old"), older) + " "
                + Files.writeString(folder.resolve("new"), newer, charset) + " --json" + options);
    }

    private ChildJvm.Result compare(String older, String newer, String options) throws IOException {
        return compare(older, newer, StandardCharsets.UTF_8, options);
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE"})
    void aFileOpensAsPeopleSaveIt(String charset) throws IOException {
        String saved = "\ufeffNo active RDMA hardware (`verbs4j doctor` says why)\r\n\r\n"
                + LATENCY.replace("1.0", "1.5") + " \r\nWrote a.html\r\n" + BANDWIDTH.replace("200.0", "250");
        assertThat(Cli.rows(compare(LATENCY + "\n" + BANDWIDTH, saved, Charset.forName(charset), "")))
                .map(row -> row.get("measure").getAsString() + " " + row.get("change_percent"))
                .containsExactly("p50_us 50.0", "mean_us 0.0", "mib_per_s 25.0");
    }

    @ParameterizedTest
    @CsvSource({"1.0, 1.1, 0", "1.0, 1.11, 1", "1.0, 0.1, 0", "200.0, 180, 0", "200.0, 179, 1", "200.0, 900, 0"})
    void onlyALossOverTheLimitFails(String before, String after, int status) throws IOException {
        String rows = LATENCY + "\n" + BANDWIDTH;
        assertThat(compare(rows, rows.replace(before, after), " --fail-over 10").status())
                .isEqualTo(status);
    }

    @Test
    void aRunThatFailedDoesNotPass() throws IOException {
        assertThat(compare(LATENCY, LATENCY + "\nverbs4j: the peer went away", " --fail-over 10")
                        .status())
                .isEqualTo(1);
    }

    @Test
    void otherSettingsArePointedOutAndSeveralTestsKeptApart() throws IOException {
        assertThat(compare(BANDWIDTH, BANDWIDTH.replace(":1,", ":4,"), "").err())
                .contains("queue_pairs was 1, and is now 4");
        String reads = BANDWIDTH.replace("write", "read").replace("200.0", "100.0");
        assertThat(Cli.rows(compare(BANDWIDTH + "\n" + reads, reads + "\n" + BANDWIDTH, "")))
                .map(row -> row.get("test").getAsString() + " " + row.get("new"))
                .containsExactly("op write 200.0", "op read 100.0");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "hello",
                "{\"bytes\":8,\"mean_us\":",
                "{\"name\":\"soft0\"}",
                "{\"bytes\":8,\"mean_us\":\"1\"}",
                "[1]"
            })
    void anythingElseIsNamedByItsLine(String line) throws IOException {
        assertThat(Cli.failure(compare(LATENCY, LATENCY + "\n\n" + line, ""), 2))
                .contains("new, line 3");
    }

    @Test
    void aDamagedFileGivesFiguresOrOneMessage() throws IOException {
        Random random = new Random(19);
        Path good = Files.writeString(folder.resolve("good"), LATENCY);
        for (int draw = 0; draw < 30; draw++) {
            Path bad = Files.write(folder.resolve("bad"), Damage.of(Files.readAllBytes(good), random));
            ChildJvm.Result result = Cli.run("compare " + good + " " + bad);
            if (result.status() != 0) {
                Cli.failure(result, 2);
            }
        }
    }

    @Test
    void aReportIsComparedWithItsOwnRows() throws IOException {
        Path page = folder.resolve("run.html");
        Path rows = Files.writeString(
                folder.resolve("a<b>.json"),
                Cli.run(Cli.quick("bw -n 5 -s 8,1K --in-process --report " + page))
                        .out());
        Path both = folder.resolve("both.html");
        assertThat(Cli.rows(Cli.run("compare --json --fail-over 0 --report " + both + " " + rows + " " + page)))
                .map(row -> row.get("bytes") + " " + row.get("verdict").getAsString())
                .containsExactly("8 same", "1024 same");
        assertThat(both).content().contains("a&lt;b&gt;.json").doesNotContain("a<b>");
        assertThat(Cli.failure(Cli.run("compare --report " + page + " " + rows + " " + page), 2))
                .contains("would replace");
    }
}

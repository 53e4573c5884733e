package io.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The tests and flags that perftest has, on the software device. */
final class PerftestTestsTest {
    private static List<JsonObject> run(String words) {
        return Cli.rows(Cli.run(Cli.quick(words + " --in-process")));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            pingpong --op write -s 1,8,4K,70000 | write  | RC | 2
            pingpong --op write -c UC           | write  | UC | 2
            pingpong --op read -s 3,70000 -o 4  | read   | RC | 1
            pingpong --op read -R -e            | read   | RC | 1
            pingpong --op atomic                | atomic | RC | 1
            pingpong -c UC -e                   | send   | UC | 2
            pingpong -c UD -s 0,8,4K -e         | send   | UD | 2
            bw --op atomic -q 2                 | atomic | RC | 2
            bw --op atomic -b -e                | atomic | RC | 2
            bw -c UC                            | write  | UC | 1
            bw -c UC --op send -e               | send   | UC | 1
            bw -c UD -r 16 -e                   | send   | UD | 1
            """)
    void everyByteIsCompared(String words, String operation, String connection, int messagesPerIteration) {
        assertThat(run(words + " -n 270 --verify")).isNotEmpty().allSatisfy(row -> {
            assertThat(row.get("op").getAsString()).isEqualTo(operation);
            assertThat(row.get("connection").getAsString()).isEqualTo(connection);
            assertThat(row.get("verified").getAsBoolean()).isTrue();
            assertThat(row.get("verified_bytes").getAsLong())
                    .isEqualTo(270L * messagesPerIteration * row.get("bytes").getAsLong());
        });
    }

    @Test
    void aPerftestCommandLineWorks() {
        List<JsonObject> rows = run(
                "pingpong --op write -F --ib-port=1 --size=2,64 -S 1 --tclass=106 -u 18 --inline_size=32 --post_list=1 -D 0.1 --cpu_util");
        assertThat(rows).map(row -> row.get("bytes").getAsInt()).containsExactly(2, 64);
        JsonObject row = rows.get(0);
        assertThat(row.get("tclass").getAsInt()).isEqualTo(106);
        assertThat(row.get("cpu_util_percent").getAsDouble()).isBetween(0.0, 100.0);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            bw -T 3                      | perftest's -T is not taken here: use --tclass
            bw -FN                       | perftest's -N
            bw --output=bandwidth        | perftest's --output
            pingpong --report_gbits      | it is for bandwidth tests
            pingpong -c XRC              | RC, UC or UD
            pingpong -c UD --op write    | UD has no writes
            bw -c UC --op read           | UC has no reads
            bw -c UC -R                  | only RC
            bw --op atomic -s 64         | --size must be 8
            pingpong --op write -e       | no event
            bw -S 16                     | --sl must be from 0 to 15
            bw --forever                 | needs --listen
            pingpong --mesh              | go together
            """)
    void aRefusalGivesTheReason(String words, String message) {
        assertThat(Cli.failure(Cli.run(words), 2)).contains(message);
    }

    @Test
    void aCoreThatIsNotThereIsNamed() {
        assertThat(Cli.failure(Cli.run("bw --ib-dev=soft0 --cpu 8000"), 1)).contains("core 8000");
    }

    @Test
    void aServerOutlivesABadClientAndOneThatIsKilled() throws Exception {
        try (ChildJvm server = Cli.start(Map.of(), "bw --listen --forever -d soft0 -p 0 --timeout 30")) {
            int port = Cli.port(server);
            String target = " -p " + port + " 127.0.0.1";
            try (Socket stranger = new Socket(InetAddress.getLoopbackAddress(), port)) {
                stranger.getOutputStream().write("GET / HTTP/1.0".getBytes(StandardCharsets.US_ASCII));
                server.awaitLine("does not speak the verbs4j handshake");
            }
            try (ChildJvm endless = Cli.start(Map.of(), Cli.quick("bw --run_infinitely -s 8,16 -D 0.02" + target))) {
                endless.awaitLine("\"bytes\":16");
                assertThat(endless.process().isAlive()).isTrue();
            }
            for (String test : List.of("pingpong --op read", "bw --op atomic")) {
                assertThat(Cli.rows(Cli.run(Cli.quick(test + " -n 10 --verify" + target))))
                        .hasSize(1);
            }
        }
    }
}

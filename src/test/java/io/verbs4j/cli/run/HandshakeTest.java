package io.verbs4j.cli.run;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import io.verbs4j.PinnedMemory;
import io.verbs4j.cli.Main;
import io.verbs4j.cli.measure.Compared;
import io.verbs4j.cli.measure.Layer;
import io.verbs4j.cli.measure.Round;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Traffic;
import io.verbs4j.cli.measure.Transport;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Damage;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Our handshake and the two foreign ones, against peers that send what they should not. */
final class HandshakeTest {
    private static final Settings SETTINGS = new Settings(
            Traffic.WRITE,
            List.of(8, 64),
            10,
            Duration.ZERO,
            1,
            8,
            8,
            1,
            -1,
            -1,
            -1,
            false,
            false,
            false,
            false,
            Transport.DEFAULT);
    private static final Wire.Role FOLLOWER = new Wire.Role(SETTINGS, 1, 0, Layer.VERBS);
    private static final ConnectInfo CONNECT_INFO =
            new ConnectInfo(List.of(Endpoint.builder(5).build()), null, null);
    private static final String GID = "00:00:00:00:00:00:00:00:00:00:ff:ff:7f:00:00:01:";

    /** Returns what a peer of each kind sends first, with addresses that lead nowhere. */
    private static byte[] goodStart(String words) {
        if (words.contains("rc-pingpong")) {
            return latin("0000:000005:000001:" + GID.replace(":", "") + "\0");
        }
        if (words.contains("perftest")) {
            return latin("6.06" + "\0".repeat(12) + "\0\0\20\0" + "\0\0\0@" + "5\0"
                    + "0000:0001:000005:000001:00000001:0000000000001000:" + GID + "00000000:\0");
        }
        byte[] first = words.contains("--listen")
                ? ControlChannel.frame(Signal.SET_UP, Wire.encode(FOLLOWER))
                : ControlChannel.frame(Signal.CONNECT_INFO, Wire.encode(CONNECT_INFO));
        return ByteBuffer.allocate(ControlChannel.OPENING.length + first.length)
                .put(ControlChannel.OPENING)
                .put(first)
                .array();
    }

    private static byte[] latin(String text) {
        return text.getBytes(StandardCharsets.ISO_8859_1);
    }

    /** Runs a command against a peer that sends some bytes, and then ends its output or falls silent. */
    private static String against(String words, byte[] bytes, boolean silent) throws Exception {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        CompletableFuture<Integer> port = new CompletableFuture<>();
        StringWriter err = new StringWriter() {
            @Override
            public void flush() {
                Matcher listening = Pattern.compile("Listening on .*:(\\d+)").matcher(toString());
                if (listening.find()) {
                    port.complete(Integer.valueOf(listening.group(1)));
                }
            }
        };
        boolean listens = words.contains("--listen");
        try (ServerSocket server = new ServerSocket(0, 1, loopback)) {
            server.setSoTimeout((int) PATIENCE.toMillis());
            String where = listens ? " --bind 127.0.0.1 -p 0" : " 127.0.0.1 -p " + server.getLocalPort();
            FutureTask<Integer> command = new FutureTask<>(() -> Main.run(
                    new PrintWriter(new StringWriter()),
                    new PrintWriter(err),
                    (words + where + " -d soft0 --timeout 1").split(" ", -1)));
            new Thread(command).start();
            try (Socket socket = listens ? new Socket(loopback, ConnectionRig.await(port)) : server.accept()) {
                socket.getOutputStream().write(bytes);
                if (!silent) {
                    socket.shutdownOutput();
                }
                String message = Cli.failure(new ChildJvm.Result(ConnectionRig.await(command), "", err.toString()), 1);
                assertThat(PinnedMemory.pinnedBytes()).isZero();
                return message;
            }
        }
    }

    static Stream<String> roles() {
        return Stream.of("bw", "pingpong --peer rc-pingpong", "bw --peer perftest")
                .flatMap(words -> Stream.of(words, words + " --listen"));
    }

    @ParameterizedTest
    @MethodSource("roles")
    void aShortLongOrGarbledPeerGivesOneMessage(String words) throws Exception {
        Random random = new Random(words.hashCode());
        // A damaged address that is still well formed costs the client of ibv_rc_pingpong its retries.
        for (int draw = 0; draw < (words.equals("pingpong --peer rc-pingpong") ? 6 : 20); draw++) {
            assertThat(against(words, Damage.of(goodStart(words), random), false))
                    .doesNotContainPattern("\\p{Cc}");
        }
    }

    @ParameterizedTest
    @MethodSource("roles")
    void aPeerThatFallsSilentTimesOut(String words) throws Exception {
        assertThat(against(words, Arrays.copyOf(goodStart(words), 10), true)).contains("within 1 s");
    }

    @ParameterizedTest
    @ValueSource(strings = {"5.60", "6.28"})
    void aPerftestThatWeCannotSpeakToIsRefusedByItsVersion(String version) throws Exception {
        assertThat(against("bw --peer perftest", Arrays.copyOf(latin(version), 16), false))
                .contains("perftest " + version);
    }

    @Test
    void aStockToolThatCallsOurOwnServerIsRecognised() throws Exception {
        assertThat(against("bw --listen", goodStart("perftest"), false)).contains("--peer");
    }

    @Test
    void aPeersFailureIsShownAsPlainText() throws Exception {
        byte[] failure = ControlChannel.frame(Signal.FAILED, latin("no\33[2J\nroom"));
        byte[] bytes = ByteBuffer.allocate(8 + failure.length)
                .put(ControlChannel.OPENING)
                .put(failure)
                .array();

        assertThat(against("bw", bytes, false)).isEqualTo("verbs4j: the server failed: no [2J room");
    }

    private static byte[] setUp(String json) {
        byte[] frame = ControlChannel.frame(Signal.SET_UP, latin(json));
        return ByteBuffer.allocate(8 + frame.length)
                .put(ControlChannel.OPENING)
                .put(frame)
                .array();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            [8,64]           | [2147483647]               | --size must be
            "rank":1         | "rank":0                   | a server only follows
            "spread_ranks":0 | "spread_ranks":2           | a server only follows
            "verify":false   | "verify":false,"turbo":1   | "turbo" is unknown to this release
            ,"verify":false  | ''                         | "verify" is missing
            "tx_depth":8     | "tx_depth":4294967304      | bad message
            "WRITE"          | "JUMP"                     | the kind of test is unknown
            [8,64]           | [[[[[[8]]]]]]              | Nesting limit
            "spread_ranks":0 | "spread_ranks":0}{         | bad message
            "queue_pairs":1,"tx_depth":8 | "queue_pairs":1024,"tx_depth":1000 | the queues of this test would take
            """)
    void aServerChecksTheSetUpBeforeItAllocates(String good, String bad, String message) throws Exception {
        String json = new String(Wire.encode(FOLLOWER), StandardCharsets.UTF_8);
        assertThat(json).contains(good);
        PinnedMemory.resetPeak();
        assertThat(against("bw --listen", setUp(json.replace(good, bad)), true)).contains(message);
        assertThat(PinnedMemory.peakPinnedBytes()).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"bw", "bw --listen"})
    void anotherReleaseIsRefusedByItsVersion(String words) throws Exception {
        assertThat(against(words, latin("verbs4j\1"), true)).contains("another release", "version 1");
    }

    @Test
    void eachMessageIsReadExactlyOrRefusedInOneLine() {
        List<Record> messages = List.of(
                new Wire.Role(SETTINGS, 2, 4, Layer.VERBS),
                CONNECT_INFO,
                new ConnectInfo(List.of(), new InetSocketAddress(InetAddress.getLoopbackAddress(), 7), null),
                new Wire.Targets(List.of(RemoteBuffer.of(4096, 4096, 1))),
                new Round(8, 3, Duration.ofMillis(30), Long.MIN_VALUE + 1),
                new Wire.Measured(3, 3000, List.of(1000L, 3L)),
                new Compared(3, 24));
        for (Record message : messages) {
            byte[] good = Wire.encode(message);
            assertThat(Wire.decode(good, message.getClass())).isEqualTo(message);
            Random random = new Random(good.length);
            for (int draw = 0; draw < 500; draw++) {
                byte[] bytes = Damage.of(good, random);
                try {
                    assertThat(parse(Wire.encode(Wire.decode(bytes, message.getClass()))))
                            .isEqualTo(parse(bytes));
                } catch (IllegalArgumentException refusal) {
                    assertThat(refusal.getMessage()).isNotBlank().doesNotContainPattern("\\p{Cc}");
                }
            }
        }
    }

    private static JsonElement parse(byte[] json) {
        return JsonParser.parseString(new String(json, StandardCharsets.UTF_8));
    }
}

package io.verbs4j.kernel;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.ChildJvm;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The software device between sibling processes with Yama at 1, as on Ubuntu. */
@Tag("kernel")
class YamaTest {
    private static final Path SCOPE = Path.of("/proc/sys/kernel/yama/ptrace_scope");
    private static final HexFormat HEX = HexFormat.of();

    private int commands;

    @Test
    void aProcessAdmitsOnlyItsPeersAndOnlyWhileItIsConnected() throws Exception {
        String before = Files.readString(SCOPE);
        Files.writeString(SCOPE, "1");
        try (ChildJvm server = start();
                ChildJvm first = start();
                ChildJvm second = start()) {
            ask(server, "pid");
            assertThat(admitsStrangers(server)).as("with the device open").isFalse();

            connectAndRead(first, server);
            assertThat(admitsStrangers(server)).as("with one peer").isFalse();
            assertThat(admitsStrangers(first)).as("as a client").isFalse();

            connectAndRead(second, server);
            // Yama takes one process or all. This also shows that the probe can succeed.
            assertThat(admitsStrangers(server)).as("with two peers").isTrue();

            ask(server, "close");
            assertThat(admitsStrangers(server)).as("with one peer again").isFalse();
            assertThat(ask(first, "read " + ask(server, "remote"))).isEqualTo(ask(server, "pid"));
        } finally {
            Files.writeString(SCOPE, before);
        }
    }

    private void connectAndRead(ChildJvm client, ChildJvm server) throws Exception {
        String clientEndpoint = ask(client, "new");
        ask(client, "connect " + ask(server, "new"));
        ask(server, "connect " + clientEndpoint);
        assertThat(ask(client, "read " + ask(server, "remote"))).isEqualTo(ask(server, "pid"));
        assertThat(ask(server, "read " + ask(client, "remote"))).isEqualTo(ask(client, "pid"));
    }

    private String ask(ChildJvm child, String command) throws Exception {
        String tag = "#" + ++commands + ":";
        child.process().getOutputStream().write((tag + " " + command + "\n").getBytes(UTF_8));
        child.process().getOutputStream().flush();
        return child.awaitLine(tag).substring(tag.length());
    }

    private static ChildJvm start() throws IOException {
        return withoutPtraceCapability(ChildJvm.command(List.of("-Xmx64m"), Node.class));
    }

    /** Opening a process's memory takes the same permission as a copy to it. */
    private static boolean admitsStrangers(ChildJvm child) throws Exception {
        String memory = "/proc/" + child.process().pid() + "/mem";
        try (ChildJvm probe = withoutPtraceCapability(List.of("sh", "-c", "true <" + memory))) {
            ChildJvm.Result result = probe.finish();
            assertThat(result.status() == 0 || result.err().contains("Permission denied"))
                    .as("%s", result)
                    .isTrue();
            return result.status() == 0;
        }
    }

    /** The guest's user is root, whom Yama would otherwise exempt. */
    private static ChildJvm withoutPtraceCapability(List<String> command) throws IOException {
        Stream<String> prefix = Stream.of("setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace");
        return new ChildJvm(Stream.concat(prefix, command.stream()).toList(), Map.of("LC_ALL", "C"));
    }

    /** Offers its pid for reading, and answers each line of input with a line that has the same tag. */
    static final class Node {
        public static void main(String[] arguments) throws Exception {
            try (Device device = Rdma.open("soft0");
                    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
                ProtectionDomain domain = device.newProtectionDomain();
                CompletionQueue completions = device.newCompletionQueue(1024);
                RegisteredBuffer buffer = domain.allocate(16, Access.LOCAL_WRITE, Access.REMOTE_READ)
                        .buffer();
                buffer.putLong(0, ProcessHandle.current().pid());
                Deque<QueuePair> pairs = new ArrayDeque<>();
                for (String line = in.readLine(); line != null; line = in.readLine()) {
                    String[] words = line.split(" ", -1);
                    String answer = "";
                    switch (words[1]) {
                        case "pid" -> answer = Long.toString(buffer.getLong(0));
                        case "remote" -> answer = HEX.formatHex(buffer.remote().toBytes());
                        case "new" -> {
                            pairs.push(domain.queuePair(completions).build());
                            answer = HEX.formatHex(pairs.getFirst().endpoint().toBytes());
                        }
                        case "connect" -> pairs.getFirst().connect(Endpoint.fromBytes(HEX.parseHex(words[2])));
                        case "close" -> pairs.pop().close();
                        case "read" -> {
                            buffer.putLong(8, 0);
                            pairs.getFirst()
                                    .sends()
                                    .read(0, buffer, 8, 8, RemoteBuffer.fromBytes(HEX.parseHex(words[2])), 0);
                            pairs.getFirst().sends().submit();
                            completions.poll(CompletionHandler.throwing(done -> {}), 1, Duration.ofSeconds(60));
                            answer = Long.toString(buffer.getLong(8));
                        }
                        default -> throw new IllegalArgumentException(line);
                    }
                    System.out.println(words[0] + answer);
                }
            }
        }
    }
}

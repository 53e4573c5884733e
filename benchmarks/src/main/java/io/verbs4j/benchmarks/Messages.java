package io.verbs4j.benchmarks;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.verbs4j.Device;
import io.verbs4j.PinnedMemory;
import io.verbs4j.Rdma;
import io.verbs4j.message.Message;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.message.MessageOptions;
import io.verbs4j.message.MessageServer;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * Messages beside raw verbs. The ratios come from the command line, which runs both layers in turn between two processes.
 * Garbage and the idle figures are measured in this process.
 */
@Command(name = "messages", description = "Measures MessageChannel beside raw sends on one device.")
final class Messages implements Callable<Integer> {
    private static final int IDLE_CONNECTIONS = 1000;

    /** Two heartbeats of each end. */
    private static final Duration IDLE_TIME = Duration.ofSeconds(45);

    @Option(names = "-d", paramLabel = "DEVICE", description = "Default: soft0.")
    private String deviceName = "soft0";

    @Option(names = "--rounds", description = "How often each ratio is measured. Default: 3.")
    private int rounds = 3;

    @Option(names = "--json", description = "Print one object.")
    private boolean json;

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (rounds < 1) {
            throw new IllegalArgumentException("--rounds must be at least 1");
        }
        JsonObject figures = new JsonObject();
        figures.addProperty("latency_x", ratio("p50_us", "pingpong -s 64 -n 500000 --warm-up 2"));
        // Long messages are few, so the JIT needs longer to find their code hot.
        figures.addProperty("bandwidth_x", ratio("mib_per_s", "bw --op send -s 1M -D 1 --warm-up 5"));
        figures.addProperty("message_rate_x", ratio("mpps", "bw --op send -s 64 -D 1 --warm-up 1.5"));
        try (Device device = Rdma.open(deviceName)) {
            MessageOptions options = MessageOptions.defaults().withDomain(device.newProtectionDomain());
            InetSocketAddress address =
                    new InetSocketAddress(device.port(1).address().orElseThrow(), 0);
            try (MessageServer server = MessageServer.bind(address, options)) {
                figures.addProperty("garbage_bytes_per_message", garbage(server, options));
                warmUpHeartbeats(address, options);
                idle(server, options, figures);
            }
        }
        if (json) {
            System.out.println(figures);
        } else {
            figures.entrySet().forEach(each -> System.out.printf("%-34s %s%n", each.getKey(), each.getValue()));
        }
        return 0;
    }

    private double ratio(String field, String words) throws IOException, InterruptedException {
        Samples ratios = new Samples();
        for (int round = 0; round < rounds; round++) {
            ratios.add(run(field, words + " --layer messages") / run(field, words + " -R"));
        }
        return Samples.rounded(ratios.median());
    }

    private double run(String field, String words) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-jar",
                System.getProperty("verbs4j.cli")));
        command.addAll(List.of(words.split(" ", -1)));
        command.addAll(List.of("--json", "-d", deviceName));
        Process process = new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        String row = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (process.waitFor() != 0) {
            throw new IOException("verbs4j " + words + " failed");
        }
        return JsonParser.parseString(row).getAsJsonObject().get(field).getAsDouble();
    }

    private static double garbage(MessageServer server, MessageOptions options) throws IOException {
        var meter = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        int count = 200_000;
        try (MessageChannel client = MessageChannel.connect(server.localAddress(), options);
                MessageChannel served = server.accept()) {
            exchange(client, served, count);
            long before = meter.getCurrentThreadAllocatedBytes();
            exchange(client, served, count);
            return Samples.rounded((double) (meter.getCurrentThreadAllocatedBytes() - before) / count);
        }
    }

    private static void exchange(MessageChannel client, MessageChannel served, int count) throws IOException {
        byte[] bytes = new byte[64];
        Message message = new Message();
        for (int turn = 0; turn < count; turn++) {
            (turn % 2 == 0 ? client : served).send(bytes);
            while ((turn % 2 == 0 ? served : client).poll(message) == 0) {
                Thread.onSpinWait();
            }
        }
    }

    private static List<MessageChannel> connectAll(MessageServer server, MessageOptions options) throws IOException {
        List<MessageChannel> ends = new ArrayList<>();
        while (ends.size() < 2 * IDLE_CONNECTIONS) {
            ends.add(MessageChannel.connect(server.localAddress(), options));
            ends.add(server.accept());
        }
        return ends;
    }

    /** Quick heartbeats get their code compiled, which would otherwise go on for many minutes and be counted as idling. */
    private static void warmUpHeartbeats(InetSocketAddress address, MessageOptions options)
            throws IOException, InterruptedException {
        MessageOptions hasty = options.withPeerTimeout(Duration.ofSeconds(3));
        try (MessageServer server = MessageServer.bind(address, hasty)) {
            List<MessageChannel> ends = connectAll(server, hasty);
            Thread.sleep(15_000);
            for (MessageChannel end : ends) {
                end.close();
            }
        }
    }

    /** Both ends of each connection are in this process, and both figures count both. */
    private static void idle(MessageServer server, MessageOptions options, JsonObject figures)
            throws IOException, InterruptedException {
        long pinnedBefore = PinnedMemory.pinnedBytes();
        List<MessageChannel> ends = connectAll(server, options);
        // The first heartbeats still give the JIT work.
        Thread.sleep(IDLE_TIME.toMillis() / 2 + 3000);
        var system = (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        long before = system.getProcessCpuTime();
        Thread.sleep(IDLE_TIME.toMillis());
        double share = (double) (system.getProcessCpuTime() - before) / IDLE_TIME.toNanos();
        figures.addProperty(
                "pinned_bytes_per_idle_connection", (PinnedMemory.pinnedBytes() - pinnedBefore) / IDLE_CONNECTIONS);
        figures.addProperty("idle_cpu_percent", Samples.rounded(100 * share));
        for (MessageChannel end : ends) {
            end.close();
        }
    }
}

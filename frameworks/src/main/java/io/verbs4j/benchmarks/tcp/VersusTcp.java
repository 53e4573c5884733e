package io.verbs4j.benchmarks.tcp;

import com.sun.management.OperatingSystemMXBean;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.epoll.EpollIoHandler;
import io.verbs4j.BufferPool;
import io.verbs4j.Device;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.Rdma;
import io.verbs4j.netty.RdmaIoHandler;
import io.verbs4j.netty.RegisteredByteBufAllocator;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** {@code benchmarks/run versus-tcp}: the channels on the software device, beside Netty's epoll transport on loopback. */
public final class VersusTcp {
    private static final int IDLE_CONNECTIONS = 1000;

    /** Every connection sends two heartbeats each way in this time. */
    private static final Duration IDLE_TIME = Duration.ofSeconds(45);

    private final Map<String, Double> figures = new LinkedHashMap<>();
    private final boolean quick;
    private final Trials trials;

    private VersusTcp(boolean quick) {
        this.quick = quick;
        trials = new Trials(Duration.ofMillis(quick ? 400 : 1000));
    }

    public static void main(String[] arguments) throws Exception {
        List<String> options = List.of(arguments);
        if (!List.of("--json", "--quick").containsAll(options)) {
            System.err.println("usage: benchmarks/run versus-tcp [--json] [--quick]");
            System.exit(options.contains("--help") ? 0 : 2);
        }
        System.setProperty("verbs4j.device", "soft0");
        VersusTcp run = new VersusTcp(options.contains("--quick"));
        try (Device device = Rdma.open()) {
            run.measure(device.newProtectionDomain());
        }
        boolean json = options.contains("--json");
        System.out.println(run.figures.entrySet().stream()
                .map(each -> String.format(
                        Locale.ROOT, json ? "\"%s\":%.3f" : "%-36s %12.3f", each.getKey(), each.getValue()))
                .collect(Collectors.joining(json ? "," : "\n", json ? "{" : "", json ? "}" : "")));
    }

    private void measure(ProtectionDomain domain) throws Exception {
        try (Transport tcp = Transport.tcp();
                Transport polling = Transport.rdma(RdmaIoHandler.newFactory(), domain);
                Transport ordinary = Transport.rdma(EpollIoHandler.newFactory(), domain)) {
            compare(
                    "us",
                    1,
                    () -> trials.roundTrip(tcp),
                    List.of(
                            Map.entry("round_trip", () -> trials.roundTrip(polling)),
                            Map.entry("ordinary_round_trip", () -> trials.roundTrip(ordinary))));
            compare(
                    "us",
                    4,
                    () -> trials.unaryCall(tcp),
                    List.of(
                            Map.entry("grpc_unary", () -> trials.unaryCall(polling)),
                            Map.entry("ordinary_grpc_unary", () -> trials.unaryCall(ordinary))));
            try (BufferPool pool = domain.bufferPool(4 << 20).build()) {
                ByteBufAllocator plain = ByteBufAllocator.DEFAULT;
                compare(
                        "gbit",
                        1,
                        () -> trials.bandwidth(tcp, plain),
                        List.of(
                                Map.entry("bandwidth", () -> trials.bandwidth(polling, plain)),
                                Map.entry(
                                        "registered_bandwidth",
                                        () -> trials.bandwidth(polling, new RegisteredByteBufAllocator(pool))),
                                Map.entry("ordinary_bandwidth", () -> trials.bandwidth(ordinary, plain))));
            }
            idle(polling);
        }
    }

    /** Runs all in turn, round after round, and keeps the median of each. TCP's figure takes the name of the first. */
    private void compare(
            String unit, int warmUps, Callable<Double> tcp, List<Map.Entry<String, Callable<Double>>> others)
            throws Exception {
        String baseline = "tcp_" + others.get(0).getKey();
        List<Map.Entry<String, Callable<Double>>> all = new ArrayList<>(others);
        all.add(0, Map.entry(baseline, tcp));
        Map<String, List<Double>> samples = new LinkedHashMap<>();
        for (int round = quick ? 0 : -warmUps; round < (quick ? 1 : 3); round++) {
            for (Map.Entry<String, Callable<Double>> each : all) {
                double sample = each.getValue().call();
                if (round >= 0) {
                    samples.computeIfAbsent(each.getKey(), name -> new ArrayList<>())
                            .add(sample);
                }
            }
        }
        double base = median(samples.values().iterator().next());
        samples.forEach((name, values) -> {
            figures.put(name + "_" + unit, median(values));
            if (!name.equals(baseline)) {
                figures.put(name + "_x", median(values) / base);
            }
        });
    }

    private static double median(List<Double> values) {
        return values.stream().sorted().toList().get(values.size() / 2);
    }

    /** Both ends of each connection are in this JVM, and both count. */
    private void idle(Transport transport) throws InterruptedException {
        if (!quick) {
            // Quick heartbeats get their code compiled, which would otherwise go on for minutes and count as idling.
            transport.peerTimeout = Duration.ofSeconds(3);
            List<Channel> hasty = connectAll(transport);
            Thread.sleep(15_000);
            hasty.forEach(channel -> channel.close().syncUninterruptibly());
            transport.peerTimeout = null;
        }
        for (int wait = 0; PinnedMemory.pinnedBytes() > 0 && wait < 1000; wait++) {
            Thread.sleep(10);
        }
        long pinnedBefore = PinnedMemory.pinnedBytes();
        List<Channel> channels = connectAll(transport);
        // The first heartbeats still give the JIT work.
        Thread.sleep(quick ? 3000 : IDLE_TIME.toMillis() / 2 + 3000);
        OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        long start = System.nanoTime();
        long cpu = system.getProcessCpuTime();
        Thread.sleep(quick ? 2000 : IDLE_TIME.toMillis());
        figures.put("idle_cpu_percent", 100.0 * (system.getProcessCpuTime() - cpu) / (System.nanoTime() - start));
        figures.put(
                "pinned_bytes_per_idle_connection",
                (double) (PinnedMemory.pinnedBytes() - pinnedBefore) / IDLE_CONNECTIONS);
        if (!channels.stream().allMatch(Channel::isActive)) {
            throw new IllegalStateException("an idle connection has ended");
        }
    }

    /** Returns a server and its clients, each of which has made one round trip. */
    private static List<Channel> connectAll(Transport transport) throws InterruptedException {
        Channel server = transport.listen(Trials.Bouncer::new);
        List<Channel> channels = new ArrayList<>(List.of(server));
        CountDownLatch answers = new CountDownLatch(IDLE_CONNECTIONS);
        for (int made = 0; made < IDLE_CONNECTIONS; made++) {
            Channel client = transport.connect(server.localAddress(), new SimpleChannelInboundHandler<ByteBuf>() {
                @Override
                protected void channelRead0(ChannelHandlerContext context, ByteBuf answer) {
                    answers.countDown();
                }
            });
            channels.add(client);
            Trials.Bouncer.send(client);
        }
        if (!answers.await(60, TimeUnit.SECONDS)) {
            throw new IllegalStateException(answers.getCount() + " connections got no answer");
        }
        return channels;
    }
}

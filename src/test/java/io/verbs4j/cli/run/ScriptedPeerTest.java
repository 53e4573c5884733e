package io.verbs4j.cli.run;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.cli.Main;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.DeviceChoice;
import io.verbs4j.cli.measure.Alarm;
import io.verbs4j.cli.measure.Compared;
import io.verbs4j.cli.measure.Layer;
import io.verbs4j.cli.measure.Loop;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.cli.measure.Round;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Traffic;
import io.verbs4j.cli.measure.Transport;
import io.verbs4j.cli.measure.Watchdog;
import io.verbs4j.model.Access;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.ConnectionRig;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The real client and server, each against a peer that speaks the handshake well and misbehaves in one way. */
final class ScriptedPeerTest {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    private enum Fault {
        NONE,
        ONE_WRONG_BYTE,
        COMPARES_NOTHING
    }

    /** Runs a client against a server that has a fault in every round. */
    private static ChildJvm.Result against(Fault fault, String words) throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, LOOPBACK);
                Watchdog watchdog = new Watchdog(TIMEOUT, Observer.NONE);
                Device device = Rdma.open("soft0")) {
            FutureTask<ChildJvm.Result> client = new FutureTask<>(() -> Cli.run(words
                    + " -e --verify -d soft0 --warm-up 0 --timeout 60 --json 127.0.0.1 -p " + server.getLocalPort()));
            new Thread(client).start();
            server.setSoTimeout((int) TIMEOUT.toMillis());
            try (ControlChannel channel = ControlChannel.open(server.accept(), "client", TIMEOUT, watchdog.alarm)) {
                try {
                    serve(device, channel, watchdog, fault);
                } catch (RuntimeException e) {
                    channel.report(e);
                }
                return ConnectionRig.await(client);
            }
        }
    }

    private static void serve(Device device, ControlChannel channel, Watchdog watchdog, Fault fault)
            throws InterruptedException {
        Wire.Role role = channel.take(Signal.SET_UP, Wire.Role.class);
        Rank rank = new Rank(
                device,
                new LocalOptions(new DeviceChoice("soft0", null, null), null, TIMEOUT, null, false),
                role,
                watchdog);
        channel.send(Signal.CONNECT_INFO, rank.connectInfo());
        rank.connect(channel.take(Signal.CONNECT, ConnectInfo.class));
        channel.send(Signal.READY);
        channel.take(Signal.GREET);
        channel.send(Signal.TARGETS, rank.greet());
        Loop loop = rank.start(channel.take(Signal.START, Wire.Targets.class));
        channel.send(Signal.READY);

        Traffic corrupted = fault == Fault.ONE_WRONG_BYTE ? role.settings().traffic() : null;
        Map<Signal, Function<byte[], byte[]>> requests =
                Map.of(Signal.PREPARE, bytes -> bytes, Signal.FINISH, bytes -> bytes);
        for (byte[] body = channel.take(requests); body.length > 0; body = channel.take(requests)) {
            Round round = Wire.decode(body, Round.class);
            if (corrupted == Traffic.PINGPONG) {
                // Its messages are one byte long, and another seed changes that byte.
                round = new Round(round.size(), round.iterations(), round.duration(), ~round.seed());
            }
            loop.prepare(round);
            if (corrupted == Traffic.READ) {
                flipBit(rank.end.buffer());
            }
            channel.send(Signal.READY);
            channel.send(Signal.TIMING, Wire.Measured.of(loop.run(round), false));
            channel.take(Signal.CHECK);
            if (corrupted == Traffic.WRITE || corrupted == Traffic.SEND) {
                rank.end.markers().await();
                flipBit(rank.end.buffer());
            }
            Compared compared = loop.check(round);
            channel.send(Signal.COMPARED, fault == Fault.COMPARES_NOTHING ? Compared.NOTHING : compared);
        }
        channel.send(Signal.FINISHED);
    }

    private static void flipBit(RegisteredBuffer buffer) {
        buffer.putByte(77, (byte) (buffer.getByte(77) ^ 1));
    }

    @ParameterizedTest
    @ValueSource(strings = {"bw --op write -s 100", "bw --op read -s 100", "bw --op send -s 100", "pingpong -s 1"})
    void oneCorruptedByteFailsTheRun(String words) throws Exception {
        assertThat(Cli.rows(against(Fault.NONE, words + " -n 20"))
                        .get(0)
                        .get("verified")
                        .getAsBoolean())
                .isTrue();
        ChildJvm.Result result = against(Fault.ONE_WRONG_BYTE, words + " -n 20");
        assertThat(Cli.failure(result, 1)).contains("verification failed: byte " + (words.startsWith("bw") ? 77 : 0));
        assertThat(result.out()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"bw", "pingpong"})
    void theFlagAloneDoesNotMakeARowVerified(String words) throws Exception {
        assertThat(Cli.rows(against(Fault.COMPARES_NOTHING, words + " -n 20"))
                        .get(0)
                        .get("verified")
                        .getAsBoolean())
                .isFalse();
    }

    private static ChildJvm startServer(String... jvmOptions) throws IOException {
        return new ChildJvm(
                List.of(jvmOptions), Map.of(), Main.class, "bw --listen -d soft0 -p 0 --timeout 3".split(" ", -1));
    }

    private static ControlChannel setUp(ChildJvm server, Settings settings) throws Exception {
        assertThat(server.awaitLine("Listening on")).contains(" 127.0.0.1:");
        ControlChannel channel =
                ControlChannel.open(new Socket(LOOPBACK, Cli.port(server)), "server", TIMEOUT, new Alarm());
        channel.send(Signal.SET_UP, new Wire.Role(settings, 1, 0, Layer.VERBS));
        return channel;
    }

    private static Settings bothWays(Traffic traffic, int size, int queuePairs, int inline, boolean byAddress) {
        return new Settings(
                traffic,
                List.of(size),
                1,
                Duration.ZERO,
                queuePairs,
                128,
                512,
                1,
                -1,
                inline,
                -1,
                true,
                true,
                byAddress,
                false,
                Transport.DEFAULT);
    }

    @Test
    void aServerConnectsToNoAddressThatAClientNames() throws Exception {
        try (ChildJvm server = startServer();
                Device device = Rdma.open("soft0");
                Listener service = device.listen(new InetSocketAddress(LOOPBACK, 0));
                ControlChannel channel = setUp(server, bothWays(Traffic.WRITE, 8, 1, 0, true))) {
            channel.send(Signal.CONNECT, new ConnectInfo(List.of(), service.localAddress(), null));
            assertThat(Cli.failure(server.finish(), 1)).contains("do not fit");
            assertThat(service.nextRequest(Duration.ZERO)).isEmpty();
        }
    }

    /** The budget is far below the test's 512 MiB, so a server that allocated them early would fail with another message. */
    @Test
    void aServerNeitherSendsNorPinsUntilTheClientHasReachedItByRdma() throws Exception {
        try (ChildJvm server = startServer("-Dverbs4j.pinBudget=1M");
                Device device = Rdma.open("soft0");
                ControlChannel channel = setUp(server, bothWays(Traffic.WRITE, 256 << 20, 1, 0, false))) {
            ProtectionDomain domain = device.newProtectionDomain();
            CompletionQueue completions = device.newCompletionQueue(256);
            QueuePair bystander = domain.queuePair(completions).build();
            bystander.connect(channel.take(Signal.CONNECT_INFO, ConnectInfo.class)
                    .endpoints()
                    .get(0));
            bystander
                    .receives()
                    .receive(0, domain.allocate(64, Access.LOCAL_WRITE).buffer());
            bystander.receives().submit();
            channel.send(Signal.CONNECT, new ConnectInfo(List.of(bystander.endpoint()), null, null));
            channel.take(Signal.READY);
            channel.send(Signal.GREET);
            assertThatThrownBy(() -> channel.take(Signal.TARGETS))
                    .isInstanceOf(CommandFailure.class)
                    .hasMessageContaining("no message got through");
            assertThat(completions.poll(CompletionHandler.throwing(done -> {}), 1))
                    .isZero();
        }
    }

    @Test
    void theLargestQueuesThatAServerAcceptsFitASmallJvm() throws Exception {
        for (Settings largest :
                List.of(bothWays(Traffic.WRITE, 8, 1024, 512, false), bothWays(Traffic.SEND, 8, 1024, 0, false))) {
            try (ChildJvm server = startServer("-Xmx96m", "-XX:MaxDirectMemorySize=112m");
                    ControlChannel channel = setUp(server, largest)) {
                assertThat(channel.take(Signal.CONNECT_INFO, ConnectInfo.class).endpoints())
                        .hasSizeGreaterThanOrEqualTo(1024);
            }
        }
    }
}

package io.verbs4j.kernel;

import static io.verbs4j.support.ConnectionRig.PATIENT;
import static io.verbs4j.support.ConnectionRig.await;
import static io.verbs4j.support.OtherHost.ADDRESS;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Gid;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Guest;
import io.verbs4j.support.OtherHost;
import io.verbs4j.support.OtherHost.Job;
import io.verbs4j.support.OtherHost.Kind;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.TestDevice;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Two kernels with a cable between them. This runs on host A. */
@Tag("kernel")
@Tag("two-hosts")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
final class TwoHostsTest {
    private static final String HERE = "192.0.2.1";
    private static final String DEVICE = TestDevice.NAME;
    private static final AtomicInteger PORTS = new AtomicInteger(19_000);
    private static final int PINGS = 5;

    private final int port = PORTS.incrementAndGet();
    private final ConnectionRig rig = new ConnectionRig();

    @AfterEach
    void close() {
        rig.close();
    }

    private static FutureTask<ChildJvm.Result> inBackground(String words) {
        FutureTask<ChildJvm.Result> run = new FutureTask<>(() -> Cli.run(words));
        new Thread(run).start();
        return run;
    }

    private String serverWords(String command) {
        return command + " --listen -d " + DEVICE + " --timeout 60 -p " + port;
    }

    /** Without -R the command line must choose the connection manager by itself on iWARP. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "pingpong -n 50",
                "pingpong -n 10 -s 70000 -R",
                "bw -n 40 -s 16K --op write",
                "bw -n 40 -s 16K --op read",
                "bw -n 40 -s 16K --op send",
                "bw -n 300 -s 100 --op send -q 2 -b -R"
            })
    void everyByteArrives(String words) throws Exception {
        Job server = OtherHost.start(Kind.CLI, serverWords(words.split(" ", -1)[0]));
        OtherHost.awaitListener(port);

        assertThat(Cli.rows(Cli.run(Cli.quick(words + " -e --verify -p " + port + " " + ADDRESS))))
                .singleElement()
                .matches(row -> row.get("verified").getAsBoolean());
        server.output();
    }

    @ParameterizedTest
    @ValueSource(strings = {"write", "read", "send"})
    void perftestIsTheOtherEndInBothRoles(String operation) throws Exception {
        if (operation.equals("send")) {
            TestDevice.assumeCapability(rig.device, Capability.RNR_RETRY);
        }
        boolean byAddress = operation.equals("read") || !rig.device.supports(Capability.CONNECT_BY_ENDPOINT);
        String route = byAddress ? " -R" : " -x 1";
        String tool = "ib_" + operation + "_bw -F -n 50 -s 4096 -d " + DEVICE + route + " -p ";
        String ours = "bw --peer perftest -n 50 -s 4096 --json --timeout 60 --op " + operation
                + (operation.equals("read") ? " -R" : "") + " -d " + DEVICE + " -p ";

        Job server = OtherHost.start(Kind.SHELL, tool + port);
        OtherHost.awaitListener(port);
        checkPerftest(Cli.run(ours + port + " " + ADDRESS), server);

        int ourPort = PORTS.incrementAndGet();
        FutureTask<ChildJvm.Result> ourServer = inBackground(ours + ourPort + " --listen");
        Eventually.holds(
                "a listener",
                () -> Guest.run("sh", "-c", "ss -ltn; rdma resource show cm_id state LISTEN")
                        .contains(":" + ourPort));
        Job client = OtherHost.start(Kind.SHELL, tool + ourPort + " " + HERE);
        checkPerftest(await(ourServer), client);
    }

    private static void checkPerftest(ChildJvm.Result ours, Job theirs) throws Exception {
        assertThat(Cli.rows(ours))
                .singleElement()
                .matches(row -> row.get("iterations").getAsInt() == 50);
        assertThat(theirs.output()).containsPattern("4096 +50 ");
    }

    /** rping's client announces a source and then a sink, each in 16 bytes. Its server copies one to the other. */
    @Test
    void aJavaClientPingsRping() throws Exception {
        Job server = OtherHost.start(Kind.SHELL, "rping -s -v -V -C " + PINGS + " -a " + ADDRESS + " -p " + port);
        OtherHost.awaitListener(port);
        RegisteredBuffer source = rig.buffer(64, Access.REMOTE_READ);
        RegisteredBuffer sink = rig.buffer(64, Access.REMOTE_WRITE);
        RegisteredBuffer notes = rig.buffer(32, Access.LOCAL_WRITE);
        try (Connection connection = rig.newClient().connect(new InetSocketAddress(ADDRESS, port), PATIENT)) {
            QueuePair pair = connection.queuePair();
            for (int ping = 0; ping < PINGS; ping++) {
                byte[] text = Arrays.copyOf(
                        ("rdma-ping-" + ping + ": " + "from Java ".repeat(5)).getBytes(StandardCharsets.US_ASCII), 64);
                source.putBytes(0, text);
                for (RemoteBuffer offered : List.of(source.remote(), sink.remote())) {
                    notes.putBytes(
                            0,
                            ByteBuffer.allocate(16)
                                    .putLong(offered.address())
                                    .putInt(offered.key())
                                    .putInt(64)
                                    .array());
                    pair.receives().receive(0, notes, 16, 16);
                    pair.receives().submit();
                    pair.sends().send(0, notes, 0, 16);
                    pair.sends().submit();
                    Outcomes.awaitSuccess(rig.clientCompletions, 2);
                }
                assertThat(sink.getBytes(0, 64)).isEqualTo(text);
            }
        }
        assertThat(server.finish().out()).contains("rdma-ping-4: from Java");
    }

    @Test
    void aJavaServerAnswersRping() throws Exception {
        RegisteredBuffer text = rig.buffer(64, TestDevice.readTarget(rig.device));
        RegisteredBuffer notes = rig.buffer(32, Access.LOCAL_WRITE);
        QueuePair server = rig.domain
                .queuePair(rig.serverCompletions)
                .receiveCompletions(rig.clientCompletions)
                .build();
        for (int note = 0; note < 2 * PINGS; note++) {
            server.receives().receive(note, notes, 0, 16);
        }
        server.receives().submit();
        int ourPort = rig.listener.localAddress().getPort();
        Job client = OtherHost.start(Kind.SHELL, "rping -c -v -V -C " + PINGS + " -a " + HERE + " -p " + ourPort);

        Connection connection = rig.listener.accept(server, PATIENCE);
        SendQueue sends = server.sends();
        for (int note = 0; note < 2 * PINGS; note++) {
            Outcomes.awaitSuccess(rig.clientCompletions, 1);
            ByteBuffer in = ByteBuffer.wrap(notes.getBytes(0, 16));
            RemoteBuffer offered = RemoteBuffer.of(in.getLong(0), in.getInt(12), in.getInt(8));
            assertThat(note % 2 == 0 ? sends.read(0, text, 0, 64, offered, 0) : sends.write(0, text, 0, 64, offered, 0))
                    .isTrue();
            sends.submit();
            Outcomes.awaitSuccess(rig.serverCompletions, 1);
            sends.send(1, notes, 16, 16);
            sends.submit();
            Outcomes.await(rig.serverCompletions, 1); // The last one can race the client's disconnect.
        }

        assertThat(client.output()).contains("rdma-ping-4: ");
        assertThat(connection.awaitDisconnect(PATIENCE)).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"239.1.2.3", "ff05::4321"})
    void aGroupGetsTheOtherHostsDatagrams(String group) throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.MULTICAST);
        QueuePair member = rig.domain
                .queuePair(rig.serverCompletions)
                .type(QueuePairType.UD)
                .build();
        RegisteredBuffer buffer = rig.buffer(64, Access.LOCAL_WRITE);
        member.attachMulticast(Gid.of(InetAddress.getByName(group)), 0);
        for (int token = 0; token < 10; token++) {
            member.receives().receive(token, buffer);
        }
        member.receives().submit();

        OtherHost.start(Kind.MULTICAST, group).output();

        assertThat(Outcomes.awaitSuccess(rig.serverCompletions, 10)).allMatch(outcome -> outcome.length() == 64);
        member.close();
        assertThat(Guest.run("ip", "maddress", "show", "dev", "net0")).doesNotContain(group);
    }

    @Test
    void theRouteToThePeerFindsTheDevice() throws Exception {
        try (Device device = Rdma.openFor(InetAddress.getByName(ADDRESS), PATIENCE)) {
            assertThat(device.name()).isEqualTo(DEVICE);
        }
    }

    @Test
    void aPeerThatIsKilledEndsAnIdleConnection() throws Exception {
        Job server =
                OtherHost.start(Kind.SHELL, "echo $$ >/tmp/rping.pid; exec rping -s -a " + ADDRESS + " -p " + port);
        OtherHost.awaitListener(port);
        QueuePair pair = rig.newClient();
        pair.receives().receive(1, rig.buffer(16, Access.LOCAL_WRITE));
        pair.receives().submit();
        Connection connection = pair.connect(new InetSocketAddress(ADDRESS, port), PATIENT);

        OtherHost.run("kill -9 $(cat /tmp/rping.pid)");

        assertThat(server.finish().status()).isEqualTo(128 + 9);
        assertThat(connection.awaitDisconnect(PATIENCE)).isTrue();
        assertThat(Outcomes.await(rig.clientCompletions, 1).get(0).succeeded()).isFalse();
    }

    @Test
    void aPeerThatIsKilledEndsAStreamWithOneMessage() throws Exception {
        Job server = OtherHost.start(
                Kind.SHELL, "echo $$ >/tmp/bw.pid; exec ib_write_bw -R -F -s 1024 -d " + DEVICE + " -p " + port);
        OtherHost.awaitListener(port);
        FutureTask<ChildJvm.Result> stream =
                inBackground("bw --peer perftest -R -n 100000000 -s 1K -t 4 -e --timeout 30 -d " + DEVICE + " -p "
                        + port + " " + ADDRESS);
        // One connection carries perftest's records, and the other the stream.
        Eventually.holds(
                "two connections",
                () -> Guest.run("rdma", "resource", "show", "qp")
                                .lines()
                                .filter(line -> line.contains("type RC state RTS"))
                                .count()
                        == 2);
        OtherHost.run("sleep 2; kill -9 $(cat /tmp/bw.pid)");

        assertThat(server.finish().status()).isEqualTo(128 + 9);
        Cli.failure(await(stream), 1);
    }

    /** It comes last, since it leaves TCP impatient, and Soft-RoCE on host B needs a new device after it. */
    @Test
    @Order(Integer.MAX_VALUE)
    void aCableThatGoesDownEndsTheConnectionAndANewOneWorksAfterIt() throws Exception {
        // By default TCP, and so iWARP, retries for a quarter of an hour.
        Files.writeString(Path.of("/proc/sys/net/ipv4/tcp_retries2"), "3");
        Job target = OtherHost.start(Kind.TARGET, Integer.toString(port));
        Connection connection = connectToTarget(port);
        assertThat(writeAndReadBack(connection)).isTrue();

        OtherHost.run("ip link set net0 down");

        assertThat(writeAndReadBack(connection)).isFalse();
        assertThat(connection.awaitDisconnect(PATIENCE)).isTrue();

        OtherHost.run("ip link set net0 up; rdma link delete " + DEVICE + "; rdma link add " + DEVICE + " type "
                + DEVICE.substring(0, 3) + " netdev net0; sleep 1");
        assertThat(target.output()).isEqualTo("ended: true");
        int next = PORTS.incrementAndGet();
        OtherHost.start(Kind.TARGET, Integer.toString(next));
        assertThat(writeAndReadBack(connectToTarget(next))).isTrue();
    }

    private Connection connectToTarget(int at) throws Exception {
        OtherHost.awaitListener(at);
        return rig.newClient().connect(new InetSocketAddress(ADDRESS, at), PATIENT);
    }

    /** Says whether the read succeeded. Either way, both requests get their callback. */
    private boolean writeAndReadBack(Connection connection) throws InterruptedException {
        RemoteBuffer remote = RemoteBuffer.fromBytes(connection.privateData());
        RegisteredBuffer local = rig.buffer(16, TestDevice.readTarget(rig.device));
        long value = System.nanoTime();
        local.putLong(0, value);
        SendQueue sends = connection.queuePair().sends();
        sends.write(1, local, 0, 8, remote, 0);
        sends.read(2, local, 8, 8, remote, 0);
        sends.submit();
        boolean read = Outcomes.await(rig.clientCompletions, 2).stream()
                .anyMatch(outcome -> outcome.token() == 2 && outcome.succeeded());
        assertThat(local.getLong(8)).isEqualTo(read ? value : 0);
        return read;
    }
}

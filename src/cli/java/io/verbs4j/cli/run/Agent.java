package io.verbs4j.cli.run;

import io.verbs4j.Device;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.measure.ControlAddress;
import io.verbs4j.cli.measure.Loop;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.cli.measure.Round;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Watchdog;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;

/** A rank that does what a conductor asks: a server, or a peer that a test has started on its own host. */
public final class Agent {
    private static final int WAITING_CLIENTS = 16;

    private final ControlChannel channel;
    private final LocalOptions local;
    private final Watchdog watchdog;
    private Round round = Round.counted(0, 0);

    private Agent(ControlChannel channel, LocalOptions local, Watchdog watchdog) {
        this.channel = channel;
        this.local = local;
        this.watchdog = watchdog;
    }

    /** Serves one test to a stranger over a socket, which it closes, and returns the test's settings. It only ever follows. */
    public static Settings serveClient(Socket socket, LocalOptions local, Observer observer)
            throws IOException, InterruptedException {
        return serve(socket, local, observer, role -> role.rank() == 1 && role.spreadRanks() == 0);
    }

    /** Serves one client after another, until the thread is interrupted. A run that fails ends only itself. */
    public static void serveForever(ControlAddress control, LocalOptions local, Observer observer)
            throws IOException, InterruptedException {
        try (ServerSocket server = control.listen(WAITING_CLIENTS, observer)) {
            while (true) {
                Socket client = control.accept(server, observer);
                String address = client.getInetAddress().getHostAddress();
                try {
                    observer.notice(serveClient(client, local, observer).servedNotice());
                } catch (IOException | RuntimeException e) {
                    observer.notice("The run of " + address + " failed: " + CommandFailure.describe(e));
                }
            }
        }
    }

    /** Serves the process that started this rank, in any role. */
    static void serveParent(Socket socket, LocalOptions local) throws IOException, InterruptedException {
        serve(socket, local, Observer.NONE, role -> true);
    }

    /** Serves another rank of a mesh, which may divide the cores with this one if they share a host. */
    static void servePartner(Socket socket, LocalOptions local) throws IOException, InterruptedException {
        serve(socket, local, Observer.NONE, role -> role.rank() == 1 && role.spreadRanks() <= 2);
    }

    private static Settings serve(Socket socket, LocalOptions local, Observer observer, Predicate<Wire.Role> allowed)
            throws IOException, InterruptedException {
        try (Watchdog watchdog = new Watchdog(local.timeout(), observer);
                ControlChannel channel = ControlChannel.open(socket, "the client", local.timeout(), watchdog.alarm)) {
            try {
                return new Agent(channel, local, watchdog).serve(allowed);
            } catch (RuntimeException e) {
                RuntimeException first = watchdog.alarm.raise(e);
                channel.report(first);
                throw first;
            }
        }
    }

    private Settings serve(Predicate<Wire.Role> allowed) throws InterruptedException {
        Wire.Role role = channel.takePromptly(Signal.SET_UP, Wire.Role.class);
        if (!allowed.test(role)) {
            throw new CommandFailure(
                    "the client asked this server to lead or to change cores, and a server only follows");
        }
        try (Device device = local.device().open();
                Rank rank = new Rank(device, local, role, watchdog)) {
            channel.send(Signal.CONNECT_INFO, rank.connectInfo());
            rank.connect(channel.takePromptly(Signal.CONNECT, ConnectInfo.class));
            channel.send(Signal.READY);
            channel.takePromptly(Signal.GREET);
            channel.send(Signal.TARGETS, rank.greet());
            Loop loop = rank.start(channel.takePromptly(Signal.START, Wire.Targets.class));
            channel.send(Signal.READY);
            play(loop, role);
        }
        channel.send(Signal.FINISHED);
        return role.settings();
    }

    private void play(Loop loop, Wire.Role role) throws InterruptedException {
        Map<Signal, Function<byte[], Signal>> requests = Map.of(
                Signal.FINISH, body -> Signal.FINISH,
                Signal.PREPARE,
                        body -> {
                            round = Wire.decode(body, Round.class);
                            round.checkAgainst(role.settings());
                            return Signal.PREPARE;
                        });
        while (channel.take(requests) == Signal.PREPARE) {
            loop.prepare(round);
            channel.send(Signal.READY);
            if (role.leads()) {
                channel.take(Signal.GO);
            }
            channel.send(Signal.TIMING, Wire.Measured.of(loop.run(round), role.leads()));
            if (role.settings().verify()) {
                channel.take(Signal.CHECK);
                channel.send(Signal.COMPARED, loop.check(round));
            }
        }
    }
}

package io.verbs4j.cli.run;

import io.verbs4j.Device;
import io.verbs4j.cli.measure.Loop;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.cli.measure.Round;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Watchdog;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.function.Function;

/** A rank that does what a conductor asks: a server, or a peer that a test has started on its own host. */
public final class Agent {
    private final Channel channel;
    private final Place place;
    private final Watchdog watchdog;
    private Round round = Round.counted(0, 0);

    private Agent(Channel channel, Place place, Watchdog watchdog) {
        this.channel = channel;
        this.place = place;
        this.watchdog = watchdog;
    }

    /** Serves one test over a socket, which it closes, and returns the test's settings. */
    public static Settings serve(Socket socket, Place place, Observer observer)
            throws IOException, InterruptedException {
        try (Watchdog watchdog = new Watchdog(place.timeout(), observer);
                Channel channel = Channel.open(socket, "the client", place.timeout(), watchdog.alarm)) {
            try {
                return new Agent(channel, place, watchdog).serve();
            } catch (RuntimeException e) {
                RuntimeException first = watchdog.alarm.raise(e);
                channel.report(first);
                throw first;
            }
        }
    }

    private Settings serve() throws InterruptedException {
        Wire.Role role = channel.takePromptly(Signal.SET_UP, Wire::role);
        try (Device device = place.device().open()) {
            Rank rank = new Rank(device, place, role, watchdog);
            channel.send(Signal.CARD, Wire.encode(rank.card()));
            Loop loop = rank.connect(channel.takePromptly(Signal.CONNECT, Wire::card));
            channel.send(Signal.READY);
            play(loop, role);
        }
        channel.send(Signal.FINISHED);
        return role.settings();
    }

    private void play(Loop loop, Wire.Role role) throws InterruptedException {
        Map<Signal, Function<ByteBuffer, Signal>> requests = Map.of(
                Signal.FINISH, body -> Signal.FINISH,
                Signal.PREPARE,
                        body -> {
                            round = Wire.round(body, role.settings());
                            return Signal.PREPARE;
                        });
        while (channel.take(requests) == Signal.PREPARE) {
            loop.prepare(round);
            channel.send(Signal.READY);
            if (role.leads()) {
                channel.take(Signal.GO);
            }
            channel.send(Signal.TIMING, Wire.encode(loop.run(round), role.leads()));
            if (role.settings().verifiesAfterwards()) {
                channel.take(Signal.CHECK);
                loop.check(round);
                channel.send(Signal.READY);
            }
        }
    }
}

package io.verbs4j.cli.run;

import io.verbs4j.Device;
import io.verbs4j.cli.measure.Loop;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.cli.measure.Round;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Timing;
import io.verbs4j.cli.measure.Watchdog;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Rank 0, which also keeps the other ranks in step. Each even rank leads, and the next one follows it. A test between
 * two hosts has one pair.
 */
public final class Conductor {
    /** What the pairs measured in a round. The follower's timing is that of rank 1. */
    record Timings(List<Timing> leaders, Timing follower) {
        Timings plus(Timings other) {
            return new Timings(List.of(leaders.get(0).plus(other.leaders.get(0))), follower.plus(other.follower));
        }
    }

    private final Settings settings;

    /** The channel to rank 1 comes first. */
    private final List<ControlChannel> others;

    private final List<ControlChannel> leaders = new ArrayList<>();
    private final Loop loop;

    private Conductor(Settings settings, Rank own, List<ControlChannel> others) throws InterruptedException {
        this.settings = settings;
        this.others = others;
        for (int rank = 1; rank <= others.size(); rank++) {
            if (rank % 2 == 0) {
                leaders.add(others.get(rank - 1));
            }
            others.get(rank - 1).send(Signal.SET_UP, Wire.encode(new Wire.Role(settings, rank % 2 == 0)));
        }
        List<ConnectInfo> infos = new ArrayList<>(List.of(own.connectInfo()));
        for (ControlChannel channel : others) {
            infos.add(channel.takePromptly(Signal.CONNECT_INFO, Wire::connectInfo));
        }
        for (int rank = 1; rank <= others.size(); rank++) {
            others.get(rank - 1).send(Signal.CONNECT, Wire.encode(infos.get(rank ^ 1)));
        }
        loop = own.connect(infos.get(1));
        for (ControlChannel channel : others) {
            channel.takePromptly(Signal.READY, body -> true);
        }
    }

    /** Runs a test with the ranks that the peers bring. */
    public static void run(Plan plan, LocalOptions local, Peers peers, Observer observer)
            throws IOException, InterruptedException {
        List<ControlChannel> channels = new ArrayList<>();
        try (Watchdog watchdog = new Watchdog(local.timeout(), observer);
                Device device = local.device().open()) {
            try {
                Rank own = new Rank(device, local, new Wire.Role(plan.settings(), true), watchdog);
                for (int rank = 1; rank < plan.ranks(); rank++) {
                    channels.add(ControlChannel.open(peers.next(), peers.name(rank), local.timeout(), watchdog.alarm));
                }
                Conductor conductor = new Conductor(plan.settings(), own, channels);
                new Schedule(plan, conductor, own.end, watchdog).run(observer);
                conductor.askAll(Signal.FINISH);
                conductor.awaitAll(Signal.FINISHED);
            } catch (RuntimeException e) {
                RuntimeException first = watchdog.alarm.raise(e);
                channels.forEach(channel -> channel.report(first));
                throw first;
            } finally {
                channels.forEach(ControlChannel::close);
            }
        }
    }

    private void askAll(Signal request) {
        others.forEach(channel -> channel.send(request));
    }

    private void awaitAll(Signal answer) throws InterruptedException {
        for (ControlChannel channel : others) {
            channel.take(answer);
        }
    }

    /** This rank prepares first, since a follower starts as soon as it has answered. */
    Timings play(Round round) throws InterruptedException {
        loop.prepare(round);
        others.forEach(channel -> channel.send(Signal.PREPARE, Wire.encode(round)));
        awaitAll(Signal.READY);
        leaders.forEach(channel -> channel.send(Signal.GO));
        List<Timing> all = new ArrayList<>(List.of(loop.run(round)));
        for (ControlChannel channel : others) {
            all.add(channel.take(Map.of(Signal.TIMING, Wire::timing)));
        }
        if (settings.verifiesAfterwards()) {
            askAll(Signal.CHECK);
            loop.check(round);
            awaitAll(Signal.READY);
        }
        return new Timings(
                IntStream.range(0, all.size() / 2)
                        .mapToObj(pair -> all.get(2 * pair))
                        .toList(),
                all.get(1));
    }
}

package io.verbs4j.cli.run;

import io.verbs4j.Device;
import io.verbs4j.cli.measure.Compared;
import io.verbs4j.cli.measure.Loop;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.cli.measure.Round;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Timing;
import io.verbs4j.cli.measure.Watchdog;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Rank 0, which also keeps the other ranks in step. Each even rank leads, and the next one follows it. A test between
 * two hosts has one pair.
 */
public final class Conductor {
    /** What the pairs measured in a round. The follower's timing is that of rank 1. */
    record Timings(List<Timing> leaders, Timing follower, Compared compared) {
        Timings plus(Timings other) {
            return new Timings(
                    IntStream.range(0, leaders.size())
                            .mapToObj(pair -> leaders.get(pair).plus(other.leaders.get(pair)))
                            .toList(),
                    follower.plus(other.follower),
                    compared.plus(other.compared));
        }
    }

    private final Settings settings;

    /** The channel to rank 1 comes first. */
    private final List<ControlChannel> others;

    private final List<ControlChannel> leaders = new ArrayList<>();
    private final Loop loop;

    private Conductor(Plan plan, Rank own, List<ControlChannel> others) throws InterruptedException {
        settings = plan.settings();
        this.others = others;
        for (int rank = 1; rank <= others.size(); rank++) {
            if (plan.role(rank).leads()) {
                leaders.add(others.get(rank - 1));
            }
            others.get(rank - 1).send(Signal.SET_UP, plan.role(rank));
        }
        own.connect(trade(own.connectInfo(), ConnectInfo.class, Signal.CONNECT_INFO, Signal.CONNECT));
        awaitReady();
        askAll(Signal.GREET);
        loop = own.start(trade(own.greet(), Wire.Targets.class, Signal.TARGETS, Signal.START));
        awaitReady();
    }

    /** Takes an answer from every rank, sends each the answer of its partner, and returns that of rank 1. */
    private <T extends Record> T trade(T own, Class<T> type, Signal answer, Signal request)
            throws InterruptedException {
        List<T> answers = new ArrayList<>(List.of(own));
        for (ControlChannel channel : others) {
            answers.add(channel.takePromptly(answer, type));
        }
        for (int rank = 1; rank <= others.size(); rank++) {
            others.get(rank - 1).send(request, answers.get(rank ^ 1));
        }
        return answers.get(1);
    }

    private void awaitReady() throws InterruptedException {
        for (ControlChannel channel : others) {
            channel.takePromptly(Signal.READY);
        }
    }

    /** Runs a test with the ranks that the peers bring. */
    public static void run(Plan plan, LocalOptions local, Peers peers, Observer observer)
            throws IOException, InterruptedException {
        List<ControlChannel> channels = new ArrayList<>();
        try (Watchdog watchdog = new Watchdog(local.timeout(), observer);
                Device device = local.device().open()) {
            try (Rank own = new Rank(device, local, plan.role(0), watchdog)) {
                for (int rank = 1; rank < plan.ranks(); rank++) {
                    channels.add(ControlChannel.open(peers.next(), peers.name(rank), local.timeout(), watchdog.alarm));
                }
                Conductor conductor = new Conductor(plan, own, channels);
                if (own.mayShareCore()) {
                    observer.notice(
                            "The ends cannot be kept on different cores here. If they share one, the figures are too slow; try -e.");
                }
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
        others.forEach(channel -> channel.send(Signal.PREPARE, round));
        awaitAll(Signal.READY);
        leaders.forEach(channel -> channel.send(Signal.GO));
        List<Timing> all = new ArrayList<>(List.of(loop.run(round)));
        for (ControlChannel channel : others) {
            all.add(channel.take(Signal.TIMING, Wire.Measured.class).toTiming());
        }
        Compared compared = Compared.NOTHING;
        if (settings.verify()) {
            askAll(Signal.CHECK);
            compared = loop.check(round);
            for (ControlChannel channel : others) {
                compared = compared.plus(channel.take(Signal.COMPARED, Compared.class));
            }
        }
        return new Timings(
                IntStream.range(0, all.size() / 2)
                        .mapToObj(pair -> all.get(2 * pair))
                        .toList(),
                all.get(1),
                compared);
    }
}

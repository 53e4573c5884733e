package io.verbs4j.cli.run;

import io.verbs4j.cli.common.Sizes;
import io.verbs4j.cli.measure.BandwidthResult;
import io.verbs4j.cli.measure.ChosenPort;
import io.verbs4j.cli.measure.Compared;
import io.verbs4j.cli.measure.LatencyResult;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.cli.measure.Result;
import io.verbs4j.cli.measure.Round;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.TestEnd;
import io.verbs4j.cli.measure.Timing;
import io.verbs4j.cli.measure.Watchdog;
import java.math.BigDecimal;
import java.math.MathContext;
import java.time.Duration;
import java.util.Collections;
import java.util.SplittableRandom;

/** Decides the rounds of a test: the warm-up, and for each size a short round and then the one that is measured. */
final class Schedule {
    private static final long IMB_REPETITIONS = 1000;
    private static final long IMB_BYTES = 40 << 20;
    private static final int LEAST_ITERATIONS = 10;
    private static final int LARGEST_WARM_UP_SIZE = 64 << 10;
    private static final Duration SHORT_ROUND = Duration.ofMillis(30);

    /** A pause between warm-up rounds, which gives the JIT a core when both ends spin on the only two. */
    private static final Duration COMPILER_PAUSE = Duration.ofMillis(30);

    private static final Duration ONE_SIZE = Duration.ofSeconds(1);
    private static final Duration EACH_OF_MANY = Duration.ofMillis(200);

    private final Plan plan;
    private final Settings settings;
    private final Conductor conductor;
    private final TestEnd end;
    private final Watchdog watchdog;
    private final SplittableRandom seeds = new SplittableRandom();

    Schedule(Plan plan, Conductor conductor, TestEnd end, Watchdog watchdog) {
        this.plan = plan;
        this.conductor = conductor;
        this.end = end;
        this.watchdog = watchdog;
        settings = plan.settings();
    }

    void run(Observer observer) throws InterruptedException {
        ChosenPort port = end.chosenPort();
        warmUp();
        do {
            for (int size : settings.sizes()) {
                long iterations = calibrate(size);
                watchdog.announce(Sizes.format(size), iterations * settings.queuePairs(), settings.duration());
                observer.measuring();
                observer.result(result(port, size, play(size, iterations, settings.duration())));
            }
        } while (plan.endless());
    }

    private Result result(ChosenPort port, int size, Conductor.Timings timings) {
        if (settings.traffic().isLatency()) {
            return LatencyResult.of(port, settings.traffic(), size, timings.leaders(), timings.compared());
        }
        double back = settings.bidirectional() ? timings.follower().perSecond() : 0;
        return BandwidthResult.of(port, settings, size, timings.leaders().get(0), back, timings.compared());
    }

    /** Says whether a round itself can last for a time. A latency test repeats counted rounds instead. */
    private boolean hasTimedRounds() {
        return !settings.duration().isZero() && !settings.traffic().isLatency();
    }

    /** Many short rounds over the small sizes take the compiler through every branch that the test will take. */
    private void warmUp() throws InterruptedException {
        watchdog.announce("warming up", 0, plan.warmUp());
        long deadline = System.nanoTime() + plan.warmUp().toNanos();
        int smallest = Collections.min(settings.sizes());
        long iterations = 1;
        for (int turn = 0; System.nanoTime() - deadline < 0; turn++) {
            int size = settings.sizes().get(turn % settings.sizes().size());
            if (size <= Math.max(smallest, LARGEST_WARM_UP_SIZE)) {
                long nanos = rehearse(size, iterations);
                if (nanos < SHORT_ROUND.toNanos()) {
                    iterations = Math.min(2 * iterations, Integer.MAX_VALUE);
                } else {
                    iterations = Math.max(1, nanos < 2 * SHORT_ROUND.toNanos() ? iterations : iterations / 2);
                    Thread.sleep(COMPILER_PAUSE.toMillis());
                }
            }
        }
    }

    /** Runs a round that is not measured, and returns the nanoseconds that it took, barriers and all. */
    private long rehearse(int size, long iterations) throws InterruptedException {
        long start = System.nanoTime();
        play(size, iterations, hasTimedRounds() ? SHORT_ROUND : Duration.ZERO);
        return System.nanoTime() - start;
    }

    /** Warms a size up, and returns its iterations: as given, as in IMB, or as many as fit a time. */
    private long calibrate(int size) throws InterruptedException {
        long imb = Math.max(1, Math.min(IMB_REPETITIONS, IMB_BYTES / Math.max(1, size)));
        long tried = Math.max(
                1, (settings.iterations() == Settings.AUTOMATIC ? imb : Math.min(imb, settings.iterations())) / 10);
        long nanos = rehearse(size, tried);
        boolean sweep = settings.sizes().size() > 1;
        if (settings.iterations() != Settings.AUTOMATIC) {
            return settings.iterations();
        }
        boolean timed = !settings.duration().isZero();
        if (sweep && settings.traffic().isLatency() && !timed) {
            return imb;
        }
        long wanted = (timed ? SHORT_ROUND : sweep ? EACH_OF_MANY : ONE_SIZE).toNanos();
        while (nanos < wanted / 10 && !hasTimedRounds()) {
            tried *= 2;
            nanos = rehearse(size, tried);
        }
        return Math.max(
                LEAST_ITERATIONS, new BigDecimal((double) tried * wanted / nanos, new MathContext(2)).longValue());
    }

    /** A verified stream is cut into rounds that fit its buffer, and a timed latency test into rounds of the given iterations. */
    private Conductor.Timings play(int size, long iterations, Duration duration) throws InterruptedException {
        boolean latency = settings.traffic().isLatency();
        if (latency ? duration.isZero() : !settings.verify()) {
            return conductor.play(new Round(size, iterations, duration, seeds.nextLong()));
        }
        long deadline = System.nanoTime() + duration.toNanos();
        long left = duration.isZero() ? iterations : Long.MAX_VALUE;
        Conductor.Timings total = new Conductor.Timings(
                Collections.nCopies(plan.ranks() / 2, Timing.NONE), Timing.NONE, Compared.NOTHING);
        do {
            long part = latency ? iterations : Math.min(left, end.slots(size));
            total = total.plus(conductor.play(new Round(size, part, Duration.ZERO, seeds.nextLong())));
            left -= part;
        } while (duration.isZero() ? left > 0 : System.nanoTime() - deadline < 0);
        return total;
    }
}

package io.verbs4j.cli.measure;

import io.verbs4j.model.RemoteBuffer;
import java.util.List;

/**
 * Posts one read or fetch-and-add at a time, as {@code ib_read_lat} and {@code ib_atomic_lat} do. The follower only lends
 * its memory.
 */
final class Fetching extends LatencyLoop {
    private final RemoteBuffer source;
    private final boolean atomic;

    private int size;

    /** The first word that the next request must bring. Each atomic adds 1 to it. */
    private long expected;

    Fetching(TestEnd end, List<RemoteBuffer> targets) {
        super(end);
        source = end.leads ? targets.get(0) : RemoteBuffer.of(0, 0, 0);
        atomic = end.settings.traffic() == Traffic.ATOMIC_LATENCY;
    }

    @Override
    public void prepare(Round round) {
        size = round.size();
        expected = Payload.key(round, false, 0);
        roundTrips.reset();
        if (verify && !end.leads) {
            payload.fill(0, size, expected);
        }
    }

    @Override
    public Timing run(Round round) throws InterruptedException {
        if (!end.leads) {
            return Timing.NONE;
        }
        end.watchdog.setRunning(true);
        roundTrips.start();
        play(round.iterations());
        end.watchdog.setRunning(false);
        return roundTrips.timing();
    }

    @Override
    void playTurn() throws InterruptedException {
        if (verify) {
            payload.spoil(0, size, expected);
        }
        if (atomic) {
            sends.fetchAndAdd(0, buffer, 0, source, 0, 1);
        } else {
            sends.read(0, buffer, 0, size, source, 0);
        }
        sends.submit();
        awaited = 1;
        awaitCompletions();
        if (verify) {
            payload.check(0, size, expected);
            expected += atomic ? 1 : 0;
        }
        roundTrips.record();
    }

    @Override
    public Compared check(Round round) {
        if (atomic && !end.leads) {
            payload.checkSum(0, expected + round.iterations());
        }
        return super.check(round);
    }
}

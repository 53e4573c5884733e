package io.verbs4j.cli.measure;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.RequestFailure;
import java.util.List;
import org.HdrHistogram.Histogram;

/**
 * Posts one read or fetch-and-add at a time, as {@code ib_read_lat} and {@code ib_atomic_lat} do. The follower only lends
 * its memory.
 */
final class Fetching implements Loop, CompletionHandler {
    /** See {@link PingPong}. */
    private static final int CALLS_PER_ROUND = 64;

    private final TestEnd end;
    private final SendQueue sends;
    private final RegisteredBuffer buffer;
    private final RemoteBuffer source;
    private final Payload payload;
    private final boolean verify;
    private final boolean atomic;
    private final Histogram roundTrips = Timing.newHistogram();

    private int size;

    /** The first word that the next request must bring. Each atomic adds 1 to it. */
    private long expected;

    private long lastClock;
    private boolean completed;

    Fetching(TestEnd end, List<RemoteBuffer> targets) {
        this.end = end;
        source = end.leads ? targets.get(0) : RemoteBuffer.of(0, 0, 0);
        sends = end.queuePairs().get(0).sends();
        buffer = end.buffer();
        payload = new Payload(buffer);
        verify = end.settings.verify();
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
        long start = System.nanoTime();
        lastClock = start;
        long turnsPerCall = 1 + round.iterations() / CALLS_PER_ROUND;
        for (long left = round.iterations(); left > 0; left -= turnsPerCall) {
            play(Math.min(turnsPerCall, left));
        }
        end.watchdog.setRunning(false);
        return new Timing(round.iterations(), Math.max(1, lastClock - start), roundTrips);
    }

    private void play(long turns) throws InterruptedException {
        for (long left = turns; left > 0; left--) {
            fetch();
            long now = System.nanoTime();
            roundTrips.recordValue(Math.min(now - lastClock, roundTrips.getHighestTrackableValue()));
            lastClock = now;
            end.watchdog.advance(1);
        }
    }

    private void fetch() throws InterruptedException {
        if (verify) {
            payload.spoil(0, size, expected);
        }
        if (atomic) {
            sends.fetchAndAdd(0, buffer, 0, source, 0, 1);
        } else {
            sends.read(0, buffer, 0, size, source, 0);
        }
        sends.submit();
        completed = false;
        while (!completed) {
            end.await(this);
        }
        if (verify) {
            payload.check(0, size, expected);
            expected += atomic ? 1 : 0;
        }
    }

    @Override
    public Compared check(Round round) {
        if (atomic && !end.leads) {
            payload.checkSum(0, expected + round.iterations());
        }
        return payload.takeCompared();
    }

    @Override
    public void onSuccess(Completion completion) {
        completed = true;
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        throw end.alarm.raise(failure.toException());
    }
}

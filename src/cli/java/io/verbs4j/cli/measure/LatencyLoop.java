package io.verbs4j.cli.measure;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.model.RequestFailure;

/** A latency test on the verbs themselves: one queue pair, one buffer, and one turn after another. */
abstract class LatencyLoop implements Loop, CompletionHandler {
    /**
     * A round is this many calls of {@link #playBatch}, whatever its length. So that method is compiled during the warm-up,
     * and the loop around it never is, which would take a core from the test.
     */
    private static final int BATCHES_PER_ROUND = 64;

    final TestEnd end;
    final SendQueue sends;
    final RegisteredBuffer buffer;
    final Payload payload;
    final boolean verify;
    final RoundTrips roundTrips = new RoundTrips();

    /** The completions that must come before the next request. */
    int awaited;

    LatencyLoop(TestEnd end) {
        this.end = end;
        sends = end.queuePairs().get(0).sends();
        buffer = end.buffer();
        payload = new Payload(buffer);
        verify = end.settings.verify();
    }

    /** Makes one round trip, and records it. */
    abstract void playTurn() throws InterruptedException;

    final void play(long turns) throws InterruptedException {
        long batch = 1 + turns / BATCHES_PER_ROUND;
        for (long left = turns; left > 0; left -= batch) {
            playBatch(Math.min(batch, left));
        }
    }

    private void playBatch(long turns) throws InterruptedException {
        for (long left = turns; left > 0; left--) {
            playTurn();
            end.watchdog.advance(1);
        }
    }

    final void awaitCompletions() throws InterruptedException {
        while (awaited > 0) {
            end.await(this);
        }
    }

    /** Each message was checked as it came. */
    @Override
    public Compared check(Round done) {
        return payload.takeCompared();
    }

    @Override
    public void onSuccess(Completion completion) {
        awaited--;
    }

    @Override
    public final void onFailure(Completion completion, RequestFailure failure) {
        throw end.alarm.raise(failure.toException());
    }
}

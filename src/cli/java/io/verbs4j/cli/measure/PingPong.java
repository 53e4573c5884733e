package io.verbs4j.cli.measure;

import io.verbs4j.AddressHandle;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.ReceiveQueue;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.model.RequestFailure;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * Sends a message to and fro, as {@code ibv_rc_pingpong} does: one buffer, and the next send once the last send and a
 * receive have both completed. Everything else, the clock included, happens while the message is under way.
 */
public final class PingPong implements Loop, CompletionHandler {
    /**
     * A round is this many calls, whatever its length. So the method that they call is compiled during the warm-up, and
     * the loop around them never is, which would take a core from the test.
     */
    private static final int CALLS_PER_ROUND = 64;

    private static final long SEND = 0;
    private static final long RECEIVE = 1;

    private final TestEnd end;
    private final SendQueue sends;
    private final ReceiveQueue receives;
    private @Nullable AddressHandle address;
    private final RegisteredBuffer buffer;
    private final Payload payload;
    private final boolean verify;
    private final int largestSize;
    private final Histogram roundTrips = Timing.newHistogram();

    private Round round = Round.counted(0, 0);
    private int size;
    private long turn;
    private long lastClock;
    private long lastLength;

    /** The completions that must come before the next send. */
    private int awaited;

    public PingPong(TestEnd end) {
        this.end = end;
        sends = end.queuePairs().get(0).sends();
        receives = end.queuePairs().get(0).receives();
        buffer = end.buffer();
        payload = new Payload(buffer);
        verify = end.settings.verify();
        largestSize = end.settings.largestSize();
        for (int posted = 0; posted < end.receiveDepth(); posted++) {
            receives.receive(RECEIVE, buffer, 0, largestSize);
        }
        receives.submit();
    }

    @Override
    public void prepare(Round next) {
        roundTrips.reset();
        address = end.addressOf(end.queuePairs().get(0));
    }

    /** Both ends time the round. The follower's first sample lacks the way out, so it has one fewer. */
    @Override
    public Timing run(Round next) throws InterruptedException {
        round = next;
        size = next.size();
        turn = 0;
        end.watchdog.setRunning(true);
        if (!end.leads) {
            awaited = 1;
            awaitTurn();
        }
        long start = System.nanoTime();
        lastClock = start;
        send();
        if (!end.leads) {
            repost();
        }
        long turnsPerCall = 1 + next.iterations() / CALLS_PER_ROUND;
        while (turn < next.iterations()) {
            play(Math.min(turnsPerCall, next.iterations() - turn));
        }
        long messages = next.iterations();
        if (end.leads) {
            awaitTurn();
            clock();
            repost();
        } else {
            awaited--;
            awaitCompletions();
            messages = Math.max(1, messages - 1);
        }
        end.watchdog.setRunning(false);
        return new Timing(messages, Math.max(1, lastClock - start), roundTrips);
    }

    private void play(long turns) throws InterruptedException {
        for (long left = turns; left > 0; left--) {
            awaitTurn();
            send();
            clock();
            repost();
            end.watchdog.advance(1);
        }
    }

    private void awaitTurn() throws InterruptedException {
        awaitCompletions();
        if (verify) {
            Payload.checkLength(lastLength, size);
            payload.check(0, size, Payload.key(round, !end.leads, end.leads ? turn - 1 : turn));
        }
    }

    private void awaitCompletions() throws InterruptedException {
        while (awaited > 0) {
            end.await(this);
        }
    }

    /** A queue refuses a request here only when it is closed, which the next wait reports. */
    private void send() {
        if (verify) {
            payload.fill(0, size, Payload.key(round, end.leads, turn));
        }
        end.send(sends, address, SEND, buffer, 0, size);
        sends.submit();
        awaited += 2;
        turn++;
    }

    private void repost() {
        receives.receive(RECEIVE, buffer, 0, largestSize);
        receives.submit();
    }

    private void clock() {
        long now = System.nanoTime();
        roundTrips.recordValue(Math.min(now - lastClock, roundTrips.getHighestTrackableValue()));
        lastClock = now;
    }

    /** Each message was checked as it came. */
    @Override
    public Compared check(Round done) {
        return payload.takeCompared();
    }

    @Override
    public void onSuccess(Completion completion) {
        awaited--;
        if (verify && completion.token() == RECEIVE) {
            lastLength = completion.length();
        }
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        throw end.alarm.raise(failure.toException());
    }
}

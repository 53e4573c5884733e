package io.verbs4j.cli.measure;

import io.verbs4j.AddressHandle;
import io.verbs4j.Completion;
import io.verbs4j.ReceiveQueue;
import org.jspecify.annotations.Nullable;

/**
 * Sends a message to and fro, as {@code ibv_rc_pingpong} does: one buffer, and the next send once the last send and a
 * receive have both completed. Everything else, the clock included, happens while the message is under way.
 */
final class PingPong extends LatencyLoop {
    private static final long SEND = 0;
    private static final long RECEIVE = 1;

    private final ReceiveQueue receives;
    private final int largestSize;

    private @Nullable AddressHandle address;
    private Round round = Round.counted(0, 0);
    private int size;
    private long turn;
    private long lastLength;

    PingPong(TestEnd end) {
        super(end);
        receives = end.queuePairs().get(0).receives();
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

    /** Both ends time the round. The follower cannot see when the first message left, so it has one round trip fewer. */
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
        roundTrips.start();
        send();
        if (!end.leads) {
            repost();
        }
        play(next.iterations() - 1);
        if (end.leads) {
            awaitTurn();
            roundTrips.record();
            repost();
        } else {
            // Nothing answers the last message.
            awaited--;
            awaitCompletions();
        }
        end.watchdog.setRunning(false);
        return roundTrips.timing();
    }

    @Override
    void playTurn() throws InterruptedException {
        awaitTurn();
        send();
        roundTrips.record();
        repost();
    }

    private void awaitTurn() throws InterruptedException {
        awaitCompletions();
        if (verify) {
            Payload.checkLength(lastLength, size);
            payload.check(0, size, Payload.key(round, !end.leads, end.leads ? turn - 1 : turn));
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

    @Override
    public void onSuccess(Completion completion) {
        awaited--;
        if (verify && completion.token() == RECEIVE) {
            lastLength = completion.length();
        }
    }
}

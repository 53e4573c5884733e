package io.verbs4j.cli.measure;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.RequestFailure;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import org.HdrHistogram.Histogram;

/**
 * Writes a message to and fro, as {@code ib_write_lat} does. A write makes no completion at its target, so each end
 * watches the last byte of its own memory, which counts the turns.
 *
 * <p>A device may place the bytes of one write in any order. So under {@code --verify} the count follows the message in a
 * write of its own.
 */
final class WritePingPong implements Loop, CompletionHandler {
    /** See {@link PingPong}. */
    private static final int CALLS_PER_ROUND = 64;

    private final TestEnd end;
    private final SendQueue sends;
    private final RegisteredBuffer buffer;
    private final ByteBuffer memory;
    private final RemoteBuffer target;
    private final Payload payload;
    private final boolean verify;
    private final int inbox;

    /** perftest's server writes first. */
    private final boolean starts;

    private final Histogram roundTrips = Timing.newHistogram();

    private Round round = Round.counted(0, 0);
    private int size;
    private int flag;
    private long sent;
    private long received;
    private long lastClock;
    private int awaited;

    WritePingPong(TestEnd end, RemoteBuffer target) {
        this.end = end;
        this.target = target;
        sends = end.queuePairs().get(0).sends();
        buffer = end.buffer();
        memory = buffer.view();
        payload = new Payload(buffer);
        verify = end.settings.verify();
        inbox = (int) end.layout.exposed(0);
        starts = end.leads != end.stockPeer;
    }

    @Override
    public void prepare(Round next) {
        round = next;
        size = next.size();
        flag = verify ? size : size - 1;
        sent = 0;
        received = 0;
        roundTrips.reset();
        // perftest has no barrier between sizes, and may have written already. Its sizes grow, so their flags are
        // unused.
        if (!end.stockPeer) {
            memory.put(inbox + flag, (byte) 0);
        }
    }

    @Override
    public Timing run(Round same) throws InterruptedException {
        end.watchdog.setRunning(true);
        if (!starts) {
            awaitMessage();
        }
        long start = System.nanoTime();
        lastClock = start;
        write();
        awaitCompletions();
        long turnsPerCall = 1 + round.iterations() / CALLS_PER_ROUND;
        while (sent < round.iterations()) {
            play(Math.min(turnsPerCall, round.iterations() - sent));
        }
        if (starts) {
            awaitMessage();
            clock();
        }
        end.watchdog.setRunning(false);
        return new Timing(Math.max(1, starts ? sent : sent - 1), Math.max(1, lastClock - start), roundTrips);
    }

    private void play(long turns) throws InterruptedException {
        for (long left = turns; left > 0; left--) {
            awaitMessage();
            write();
            clock();
            awaitCompletions();
            end.watchdog.advance(1);
        }
    }

    private void awaitMessage() {
        byte count = (byte) (received + 1);
        for (int spins = 1; memory.get(inbox + flag) != count; spins++) {
            // Without the fence, the compiler could read the byte once for the whole loop.
            VarHandle.acquireFence();
            end.pause(spins);
        }
        VarHandle.acquireFence();
        if (verify) {
            payload.check(inbox, size, Payload.key(round, !end.leads, received));
        }
        received++;
    }

    private void write() {
        memory.put(flag, (byte) (sent + 1));
        if (verify) {
            payload.fill(0, size, Payload.key(round, end.leads, sent));
        }
        sends.write(0, buffer, 0, size, target, 0);
        if (verify) {
            sends.write(0, buffer, flag, 1, target, flag);
        }
        awaited = sends.submit();
        sent++;
    }

    private void awaitCompletions() throws InterruptedException {
        while (awaited > 0) {
            end.await(this);
        }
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
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        throw end.alarm.raise(failure.toException());
    }
}

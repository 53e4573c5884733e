package io.verbs4j.cli.measure;

import io.verbs4j.model.RemoteBuffer;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/**
 * Writes a message to and fro, as {@code ib_write_lat} does. A write makes no completion at its target, so each end
 * watches the last byte of its own memory, which counts the turns.
 *
 * <p>A device may place the bytes of one write in any order. So under {@code --verify} the count follows the message in a
 * write of its own.
 */
final class WritePingPong extends LatencyLoop {
    private final ByteBuffer memory;
    private final RemoteBuffer target;

    /** Where the peer's writes land in the buffer. */
    private final int inbox;

    /** Whether this end writes first: the leader does, but against perftest the server. */
    private final boolean starts;

    private Round round = Round.counted(0, 0);
    private int size;

    /** The offset of the byte that counts the turns. */
    private int flag;

    private long sent;
    private long received;

    WritePingPong(TestEnd end, RemoteBuffer target) {
        super(end);
        this.target = target;
        memory = buffer.view();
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
        // perftest has no barrier between sizes, and may have written the flag already.
        // Its sizes only grow, so no earlier round has touched that byte.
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
        roundTrips.start();
        write();
        awaitCompletions();
        play(round.iterations() - 1);
        if (starts) {
            awaitMessage();
            roundTrips.record();
        }
        end.watchdog.setRunning(false);
        return roundTrips.timing();
    }

    @Override
    void playTurn() throws InterruptedException {
        awaitMessage();
        write();
        roundTrips.record();
        awaitCompletions();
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
}

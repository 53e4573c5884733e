package io.verbs4j.cli.measure;

import io.verbs4j.Completion;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.cli.common.CommandFailure;

/**
 * Flow control for a stream of sends, so that none arrives before its receive: iWARP ends the connection then, and other
 * transports stall for a retry. A receiver grants credits by sending the total of receives that it has ever posted on a
 * lane. Grants have a queue pair of their own, so they never take a receive that is meant for data.
 */
final class Credits {
    /** Tokens from here on are those of grants: the next {@code depth} are receives, and the rest sends. */
    static final long FIRST_TOKEN = 1L << 32;

    /**
     * The most grants of one lane that the sender has not yet seen. Together they cover at most one receive queue, and each
     * but the last of a round covers half of it.
     */
    private static final int GRANTS_PER_LANE = 3;

    private static final int GRANT_BYTES = 2 * Long.BYTES;

    private final QueuePair queuePair;
    private final RegisteredBuffer slots;
    private final int depth;
    private final int leastGrant;

    /** For each lane: the receives that the peer is known to have posted, less the sends so far. */
    private final long[] available;

    private final long[] peerTotal;
    private final long[] grantedTotal;
    private long grantsSent;
    private int grantsInFlight;

    /** Posts the receives for the peer's grants. The buffer has {@link #bytes} bytes. */
    Credits(QueuePair queuePair, RegisteredBuffer slots, Settings settings) {
        this.queuePair = queuePair;
        this.slots = slots;
        depth = depth(settings);
        leastGrant = (settings.rxDepth() + 1) / 2;
        available = new long[settings.queuePairs()];
        peerTotal = new long[settings.queuePairs()];
        grantedTotal = new long[settings.queuePairs()];
        for (int slot = 0; slot < depth; slot++) {
            stageReceive(slot);
        }
        queuePair.receives().submit();
    }

    static int depth(Settings settings) {
        return GRANTS_PER_LANE * settings.queuePairs();
    }

    static int bytes(Settings settings) {
        return 2 * depth(settings) * GRANT_BYTES;
    }

    private void stageReceive(int slot) {
        queuePair.receives().receive(FIRST_TOKEN + slot, slots, (long) slot * GRANT_BYTES, GRANT_BYTES);
    }

    long available(int lane) {
        return available[lane];
    }

    void spend(int lane, int sends) {
        available[lane] -= sends;
    }

    /**
     * Grants a lane's new receives once they are half a queue, or the last of the round. With a full send queue it does
     * nothing, and the call after the next completion makes up for it.
     */
    void offer(int lane, long postedTotal, boolean last) {
        long fresh = postedTotal - grantedTotal[lane];
        if (fresh >= (last ? 1 : leastGrant) && grantsInFlight < depth) {
            long slot = depth + grantsSent++ % depth;
            slots.putLong(slot * GRANT_BYTES, lane);
            slots.putLong(slot * GRANT_BYTES + Long.BYTES, postedTotal);
            queuePair.sends().send(FIRST_TOKEN + slot, slots, slot * GRANT_BYTES, GRANT_BYTES);
            queuePair.sends().submit();
            grantedTotal[lane] = postedTotal;
            grantsInFlight++;
        }
    }

    boolean hasGrantsInFlight() {
        return grantsInFlight > 0;
    }

    /** Takes the completion of a grant that was sent or received. */
    void completed(Completion completion) {
        int slot = (int) (completion.token() - FIRST_TOKEN);
        if (slot >= depth) {
            grantsInFlight--;
            return;
        }
        long lane = slots.getLong((long) slot * GRANT_BYTES);
        long total = slots.getLong((long) slot * GRANT_BYTES + Long.BYTES);
        if (completion.length() != GRANT_BYTES
                || lane < 0
                || lane >= peerTotal.length
                || total < peerTotal[(int) lane]) {
            throw new CommandFailure("the peer sent a bad grant of credits");
        }
        available[(int) lane] += total - peerTotal[(int) lane];
        peerTotal[(int) lane] = total;
        stageReceive(slot);
        queuePair.receives().submit();
    }
}

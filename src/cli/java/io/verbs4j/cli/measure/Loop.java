package io.verbs4j.cli.measure;

import io.verbs4j.model.RemoteBuffer;
import java.util.List;

/**
 * Moves one end's traffic, a round at a time, on one thread. Both ends prepare a round, meet, run it, and meet again
 * before they check it.
 */
public interface Loop {
    /**
     * Returns the loop of a test that uses the verbs themselves.
     *
     * @param targets the peer's memory for each queue pair, if this end {@linkplain TestEnd#needsTargets needs it}
     */
    static Loop of(TestEnd end, List<RemoteBuffer> targets) {
        return switch (end.settings.traffic()) {
            case PINGPONG -> new PingPong(end);
            case WRITE_LATENCY -> new WritePingPong(end, targets.get(0));
            case READ_LATENCY, ATOMIC_LATENCY -> new Fetching(end, targets);
            case WRITE, READ, SEND, ATOMIC -> new Streaming(end, targets);
        };
    }

    /** Posts receives, and fills the messages of a verified round. */
    void prepare(Round round);

    /** Moves and times the traffic. It allocates nothing between its first request and its last. */
    Timing run(Round round) throws InterruptedException;

    /** Checks what arrived in a verified round, and returns what this end has compared in it. */
    Compared check(Round round) throws InterruptedException;
}

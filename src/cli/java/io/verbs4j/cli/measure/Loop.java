package io.verbs4j.cli.measure;

/**
 * Moves one end's traffic, a round at a time, on one thread. Both ends prepare a round, meet, run it, and meet again
 * before they check it.
 */
public interface Loop {
    /** Posts receives, and fills the messages of a verified round. */
    void prepare(Round round);

    /** Moves and times the traffic. It allocates nothing between its first request and its last. */
    Timing run(Round round) throws InterruptedException;

    /** Checks what arrived in a verified round, and returns what this end has compared in it. */
    Compared check(Round round) throws InterruptedException;
}

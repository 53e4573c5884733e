package io.verbs4j.internal.umad;

/** A port that exchanges MADs with the administrator, as libibumad offers it. No call blocks. Not thread-safe. */
interface MadPort {
    /** What {@link #receive} found. */
    sealed interface Arrival {}

    record Nothing() implements Arrival {}

    /** The next message needs this much room, and stays first in line until it gets it. */
    record TooLong(int length) implements Arrival {}

    /** An answer, with all of its segments joined; or a request of ours, handed back because none came in time. */
    @SuppressWarnings("ArrayRecordComponent") // it is neither compared nor shared
    record Mad(byte[] bytes, boolean handedBack) implements Arrival {}

    String device();

    int number();

    LocalPort state();

    /** Sends a request to the port's manager. The kernel replaces the upper half of its transaction id. */
    void send(byte[] request, LocalPort from, int timeoutMillis);

    Arrival receive(int room);

    /** Gives the port back, and with it all that waits to be received. The next {@link #send} opens it again. */
    void release();
}

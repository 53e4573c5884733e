package io.verbs4j.internal.spi;

/** A completion queue with the means to sleep on it. */
public interface NativeCompletionQueue extends NativeObject {
    /** Makes room for the results of one poll. Several batches may exist. */
    CompletionBatch newBatch(int capacity);

    /** Never called during a poll. */
    void resize(int capacity);

    /**
     * Asks for one wake-up at the next completion. One thread at a time calls this and {@link #await}, without the
     * device's lock, perhaps during a poll, but never during {@link #destroy}. It may be called again without a wait.
     */
    void arm(boolean solicitedOnly);

    /** Sleeps until the wake-up, a call of {@link #wake}, or the timeout; it may end early. Allocates nothing. */
    void await(int timeoutMillis);

    /** Ends the current or the next {@link #await}. Any thread calls it, but never during {@link #destroy}. */
    void wake();
}

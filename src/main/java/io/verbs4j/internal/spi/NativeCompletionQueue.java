package io.verbs4j.internal.spi;

import java.util.function.Supplier;

/** A completion queue with the means to sleep on it. */
public interface NativeCompletionQueue extends NativeObject {
    /** Makes room for the results of one poll. Several batches may exist. */
    CompletionBatch newBatch(int capacity);

    /** Never called during a poll. */
    void resize(int capacity);

    /** Called only with {@code EVENT_MODERATION}. Zeros turn it off. */
    default void moderate(int count, int micros) {
        throw new AssertionError("this device has no moderation");
    }

    /**
     * Asks for one event at the next completion. One thread at a time calls it, without the device's lock, perhaps during
     * a poll or an {@link #await}, but never during {@link #destroy}. It may be called again before the event.
     */
    void arm(boolean solicitedOnly);

    /**
     * Sleeps until the event, a call of {@link #wake}, or the timeout, and takes the event if there is one. It may end
     * early. One thread at a time calls it, without the device's lock, and never during {@link #destroy}. No garbage.
     */
    void await(int timeoutMillis);

    /** Ends the current or the next {@link #await}. Any thread calls it, but never during {@link #destroy}. */
    void wake();

    /** Takes the event that a {@link QueueWatch} has reported, if it is still there. Called as {@link #arm} is. */
    void takeEvent();

    /** Returns what makes a watch for this queue. It is the same object for all queues that can share a watch. */
    Supplier<QueueWatch> watchFactory();
}

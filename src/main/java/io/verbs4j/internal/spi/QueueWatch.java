package io.verbs4j.internal.spi;

/** Sleeps on many completion queues at once. One thread sleeps; any may add, remove and wake, without a device's lock. */
public interface QueueWatch {
    /** What {@link #await} returns when no queue has an event. */
    int NONE = -1;

    /** Reports the queue's events from now on, under a key that is not negative. That includes one not yet taken. */
    void add(NativeCompletionQueue queue, int key);

    /** Called before the queue is destroyed. Its key may still be reported for a moment. */
    void remove(NativeCompletionQueue queue);

    /** Sleeps until a queue has an event, and returns its key; or {@link #NONE} after a {@link #wake}. No garbage. */
    int await();

    /** Ends the current or the next {@link #await}. */
    void wake();

    /** Called once, when nobody sleeps and no queue is left. */
    void close();
}

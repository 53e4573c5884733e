package io.verbs4j.internal.spi;

/** A shared receive queue. */
public interface NativeSharedQueue extends NativeObject {
    /** Makes room to stage as many receives as the queue is deep. Called once. */
    ReceiveChain newReceiveChain();

    /** Arms the one-shot limit event. */
    void setLimit(int limit);

    int queryLimit();
}

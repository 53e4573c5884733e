package io.verbs4j.internal.spi;

/** A shared receive queue. */
public interface NativeSharedQueue extends NativeObject {
    /** Makes room to stage as many receives as the queue may ever be deep. Called once. */
    ReceiveChain newReceiveChain(int maxDepth);

    /** Called only with {@code SHARED_QUEUE_RESIZE}, and never during a post. After a failure, only the destroy is safe. */
    default void resize(int depth) {
        throw new AssertionError("this device cannot resize a shared receive queue");
    }

    /** Arms the one-shot limit event. */
    void setLimit(int limit);

    int queryLimit();
}

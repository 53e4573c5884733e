package io.verbs4j.internal.spi;

import io.verbs4j.model.Gid;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;

/** A queue pair. */
public interface NativeQueuePair extends NativeObject {
    int number();

    /** Returns the shape that was asked for, with the inline size that the device granted. */
    QueuePairShape shape();

    /** Returns the value that {@link CompletionBatch#queuePairTag} gives for this queue pair's completions. */
    long tag();

    /** Makes room to stage as many requests as the send queue is deep. Called once. */
    SendChain newSendChain();

    /** Makes room to stage as many receives as the receive queue is deep. Called at most once. */
    ReceiveChain newReceiveChain();

    /** Applies attributes that hold a state, and all else that the transition needs. */
    void modify(QueuePairAttributes attributes);

    QueuePairAttributes query();

    /** Readies an unconnected queue pair for receives and a handshake. A back end without states overrides this and the next two. */
    default void prepare(QueuePairAttributes init) {
        modify(init);
    }

    /** Stops the queue pair, and flushes its requests. It may be called again. */
    default void fail() {
        modify(QueuePairAttributes.of(QueuePairState.ERROR));
    }

    /** Returns the state. A post may call it too, without the device's lock. */
    default QueuePairState state() {
        return query().get(QueuePairAttribute.STATE).orElse(QueuePairState.ERROR);
    }

    void attach(Gid group, int lid);

    void detach(Gid group, int lid);
}

package io.verbs4j.internal.spi;

import io.verbs4j.model.Gid;
import io.verbs4j.model.QueuePairAttributes;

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

    void attach(Gid group, int lid);

    void detach(Gid group, int lid);
}

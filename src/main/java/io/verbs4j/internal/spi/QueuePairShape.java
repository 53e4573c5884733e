package io.verbs4j.internal.spi;

import io.verbs4j.model.QueuePairType;
import org.jspecify.annotations.Nullable;

/** What is fixed when a queue pair is created. With a shared queue, the receive sizes are 0. */
public record QueuePairShape(
        QueuePairType type,
        NativeCompletionQueue sendCompletions,
        NativeCompletionQueue receiveCompletions,
        @Nullable NativeSharedQueue sharedQueue,
        int sendDepth,
        int receiveDepth,
        int sendSegments,
        int receiveSegments,
        int maxInline) {
    /** Names the queue pair for the message of a creation that failed. */
    public String describe(String device) {
        return "a queue pair on " + device + " (" + type + ", depths " + sendDepth + "/" + receiveDepth + ", maxInline "
                + maxInline + ")";
    }
}

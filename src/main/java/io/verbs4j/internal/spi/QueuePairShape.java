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
        int maxInline,
        boolean atomicWrites) {
    /** The most inline bytes that the library uses, whatever a device grants. */
    public static final int MOST_INLINE = 4096;

    /** Returns a copy with the inline size that a device granted. */
    public QueuePairShape withMaxInline(int granted) {
        return new QueuePairShape(
                type,
                sendCompletions,
                receiveCompletions,
                sharedQueue,
                sendDepth,
                receiveDepth,
                sendSegments,
                receiveSegments,
                Math.max(0, Math.min(MOST_INLINE, granted)),
                atomicWrites);
    }

    /** Names the queue pair for the message of a creation that failed. */
    public String describe(String device) {
        return "a queue pair on " + device + " (" + type + ", depths " + sendDepth + "/" + receiveDepth + ", maxInline "
                + maxInline + ")";
    }
}

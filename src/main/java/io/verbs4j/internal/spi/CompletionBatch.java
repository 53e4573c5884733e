package io.verbs4j.internal.spi;

import io.verbs4j.model.Status;

/**
 * The results of one poll. One thread uses it at a time, without the device's lock, and nothing here may allocate. It
 * stays readable after its queue is destroyed. Every number is in host order.
 */
public interface CompletionBatch {
    /** Replaces the contents with at most that many completions, and returns the count, or less than 0 on failure. */
    int poll(int limit);

    /** Frees the batch's memory. Nothing else is called afterwards, but this may be called again. */
    void free();

    long id(int index);

    boolean succeeded(int index);

    /** Valid only for a failure. */
    Status status(int index);

    long vendorCode(int index);

    long queuePairTag(int index);

    /** Valid, like all that follow, only for a receive that succeeded. It counts a datagram's 40-byte header. */
    int length(int index);

    boolean hasImmediate(int index);

    int immediate(int index);

    /** Says whether an RDMA write used up the receive. False if the back end cannot tell. */
    boolean isRemoteWrite(int index);

    boolean hasInvalidatedKey(int index);

    int invalidatedKey(int index);

    boolean hasGlobalRoute(int index);

    int senderNumber(int index);

    int senderLid(int index);

    int serviceLevel(int index);

    /** Says whether the queue was made with timestamps. */
    default boolean hasTimestamps() {
        return false;
    }

    /** Returns the time of any entry that succeeded, on the clock of {@link NativeDevice#clock}. */
    default long timestamp(int index) {
        throw new AssertionError("this queue has no timestamps");
    }
}

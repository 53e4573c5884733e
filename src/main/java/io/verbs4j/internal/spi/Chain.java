package io.verbs4j.internal.spi;

/**
 * Requests staged for one native call, numbered from 0. One thread uses it at a time, without the device's lock, and
 * nothing here may allocate. Staging can go on after the queue is destroyed, so it must touch only the chain's own memory.
 * {@link #post} is never called then.
 */
public interface Chain {
    /** Sets one scatter/gather segment of a request. */
    void segment(int request, int part, long address, int length, int localKey);

    /** Posts the first requests, and says whether the device took them all. If it throws, the device has taken none. */
    boolean post(int count);

    /** Returns how many requests the device took, or -1 if it did not say. Called once after a post that fell short. */
    int accepted();

    /** Names the call and the cause after {@link #post} fell short. This one may allocate. */
    String lastError();

    /** Frees the chain's memory. Nothing else is called afterwards, but this may be called again. */
    void free();
}

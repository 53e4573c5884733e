package io.verbs4j.internal.spi;

/**
 * Requests staged for one native call, numbered from 0. One thread uses it at a time, without the device's lock, and
 * nothing here may allocate. Staging can go on after the queue is destroyed, so it must touch only memory that lives as
 * long as the chain does. {@link #post} is never called then.
 */
public interface Chain {
    /** Sets one scatter/gather segment of a request. */
    void segment(int request, int part, long address, int length, int localKey);

    /** Posts the first requests. Returns how many the device took, or -1 if it failed without saying. */
    int post(int count);

    /** Names the call and the cause after {@link #post} fell short. This one may allocate. */
    String lastError();
}

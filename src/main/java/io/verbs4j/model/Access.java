package io.verbs4j.model;

/** A right to registered memory ({@code ibv_access_flags}). Local reading is always allowed. */
public enum Access {
    /** The device may write here for us: needed for receives, and for the results of reads and atomics. */
    LOCAL_WRITE,
    /** A peer that has the key may read. */
    REMOTE_READ,
    /** A peer that has the key may write. Brings {@link #LOCAL_WRITE} with it. */
    REMOTE_WRITE,
    /** A peer that has the key may run atomics. Brings {@link #LOCAL_WRITE} with it. */
    REMOTE_ATOMIC,
    /** Memory windows may be bound here. */
    WINDOW_BIND,
    /** The device may reorder its writes, which is faster on some hosts. Ignored where it is unknown. */
    RELAXED_ORDERING,
    /**
     * Pins nothing: the device fetches each page when it needs it, so a first access is slow. It needs {@link
     * Capability#ON_DEMAND_PAGING}.
     */
    ON_DEMAND
}

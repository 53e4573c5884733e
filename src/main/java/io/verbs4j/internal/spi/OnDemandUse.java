package io.verbs4j.internal.spi;

/** What a type of queue pair may be able to do with an on-demand region. */
public enum OnDemandUse {
    /** Every request of its send queue but the atomics. */
    REQUESTS,
    RECEIVES,
    SHARED_RECEIVES,
    ATOMICS
}

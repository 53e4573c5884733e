package io.verbs4j.model;

/** A maximum of a device ({@code ibv_device_attr}) or its transport. */
public enum Limit {
    /** Bytes in one memory region. */
    REGION_SIZE,
    /** Memory regions. */
    REGIONS,
    /** Protection domains. */
    PROTECTION_DOMAINS,
    /** Queue pairs. */
    QUEUE_PAIRS,
    /** Outstanding requests in a send or receive queue. */
    QUEUE_DEPTH,
    /** Scatter/gather segments in one request. */
    SEGMENTS,
    /** Completion queues. */
    COMPLETION_QUEUES,
    /** Entries in one completion queue. */
    COMPLETION_QUEUE_CAPACITY,
    /** Completion vectors, numbered from 0. */
    COMPLETION_VECTORS,
    /** Reads and atomics that one queue pair may have outstanding. */
    INITIATOR_DEPTH,
    /** Reads and atomics that one queue pair can serve at once. */
    RESPONDER_DEPTH,
    /** Shared receive queues. */
    SHARED_QUEUES,
    /** Outstanding receives in a shared receive queue. */
    SHARED_QUEUE_DEPTH,
    /** Scatter segments in one receive of a shared receive queue. */
    SHARED_QUEUE_SEGMENTS,
    /** Address handles. */
    ADDRESS_HANDLES,
    /** Memory windows. */
    MEMORY_WINDOWS,
    /** Multicast groups. */
    MULTICAST_GROUPS,
    /** Scatter segments in one RDMA read. */
    READ_SEGMENTS,
    /** Bytes of private data with a connect. */
    CONNECT_PRIVATE_DATA,
    /** Bytes of private data with an accept. */
    ACCEPT_PRIVATE_DATA,
    /** Bytes of private data with a rejection. */
    REJECT_PRIVATE_DATA,
    /** Completions that moderation can gather into one event. */
    MODERATION_COUNT,
    /** Microseconds for which moderation can hold an event back. */
    MODERATION_MICROS
}

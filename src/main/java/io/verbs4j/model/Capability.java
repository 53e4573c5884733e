package io.verbs4j.model;

/** Something that not every device can do. A call that needs a missing capability throws and names it. */
public enum Capability {
    /** Queue pairs can be connected by exchanging an {@link Endpoint}, and queried and changed by hand. */
    CONNECT_BY_ENDPOINT,
    /** Queue pairs can be connected by IP address. */
    CONNECT_BY_ADDRESS,
    /** A connection by address can have an IP type of service. */
    TYPE_OF_SERVICE,
    /** UC queue pairs. */
    UNRELIABLE_CONNECTIONS,
    /** UD queue pairs and address handles. */
    DATAGRAMS,
    /** UD queue pairs can join multicast groups. */
    MULTICAST,
    /** Sends and writes can carry 32 bits of immediate data. */
    IMMEDIATE_DATA,
    /** Compare-and-swap and fetch-and-add. */
    ATOMICS,
    /** Shared receive queues. */
    SHARED_QUEUES,
    /** Type 2 memory windows. */
    MEMORY_WINDOWS,
    /** A send can invalidate a window of the peer. */
    REMOTE_INVALIDATION,
    /** Completion queues can be resized. A driver may still refuse, as it cannot be asked beforehand. */
    COMPLETION_QUEUE_RESIZE,
    /** The P_Key table can be read. */
    PARTITION_KEYS,
    /** Errors of a queue pair are also reported as events. */
    QUEUE_PAIR_EVENTS
}

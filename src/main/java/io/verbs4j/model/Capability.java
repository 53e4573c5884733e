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
    /** Compare-and-swap and fetch-and-add, atomic against the others that go through the same device. */
    ATOMICS,
    /** Shared receive queues. */
    SHARED_QUEUES,
    /** Type 2 memory windows. */
    MEMORY_WINDOWS,
    /** A send can invalidate a window of the peer. */
    REMOTE_INVALIDATION,
    /** Completion queues can be resized. */
    COMPLETION_QUEUE_RESIZE,
    /** The P_Key table can be read. */
    PARTITION_KEYS,
    /** Errors of a queue pair are also reported as events. */
    QUEUE_PAIR_EVENTS,
    /** A send that finds no receive is tried again. Without this, as on iWARP, such a send breaks the connection. */
    RNR_RETRY,
    /**
     * An RC send or write completes only once the peer's device has taken it. Without this, as on iWARP, one that the
     * peer refuses can still succeed, and the connection then breaks.
     */
    ACKNOWLEDGED_DELIVERY,
    /** The local buffer of a read needs only {@link Access#LOCAL_WRITE}. iWARP NICs need {@link Access#REMOTE_WRITE}. */
    LOCAL_READ_TARGETS,
    /** Atomics are also atomic against the CPUs and other devices of this host ({@code IBV_ATOMIC_GLOB}). */
    GLOBAL_ATOMICS,
    /** A queue pair that has had requests can be connected again after a move to {@link QueuePairState#RESET}. */
    QUEUE_PAIR_REUSE,
    /** A shared receive queue can raise an event when it runs low. */
    SHARED_QUEUE_LIMIT,
    /** A port's state and MTU are known, and its changes are reported as events. Without this it always counts as active. */
    PORT_STATE,
    /**
     * A remote key works only through the queue pairs of its protection domain. Without this it works through all of
     * its open device.
     */
    DOMAIN_ISOLATION,
    /** A sleep can be ended by solicited messages alone. Without this, any completion ends a {@code pollSolicited}. */
    SOLICITED_EVENTS,
    /** RC queue pairs. Amazon's EFA has none. */
    RELIABLE_CONNECTIONS,
    /** RC queue pairs can write 8 bytes in one piece. */
    ATOMIC_WRITE,
    /** Completions can carry the time of the device's clock. */
    COMPLETION_TIMESTAMPS,
    /** A completion queue can gather several completions into one event. */
    EVENT_MODERATION,
    /** Regions with {@link Access#ON_DEMAND}, for the sends, receives, writes and reads of RC queue pairs at least. */
    ON_DEMAND_PAGING,
    /** The pages of an on-demand region can be fetched ahead of their use. */
    PREFETCH,
    /** One on-demand region can cover the whole address space. */
    IMPLICIT_REGIONS,
    /** A dma-buf, such as a GPU's memory, can be registered. */
    DMA_BUF,
    /**
     * A dma-buf region can take receives, and the results of our reads and atomics. Some providers deliver small ones
     * with the CPU, which cannot reach such a region. For mlx5, start the JVM with {@code MLX5_SCATTER_TO_CQE=0}.
     */
    DMA_BUF_TARGETS,
    /** Shared receive queues can be resized. */
    SHARED_QUEUE_RESIZE,
    /** A UD queue pair can be found by IP address, in librdmacm's UDP port space. */
    DATAGRAMS_BY_ADDRESS
}

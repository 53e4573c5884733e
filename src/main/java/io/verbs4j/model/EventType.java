package io.verbs4j.model;

/** The kind of an asynchronous event ({@code ibv_event_type}). */
public enum EventType {
    /** A port became active. */
    PORT_UP,
    /** A port went down. */
    PORT_DOWN,
    /** A port's GID table changed. */
    GID_CHANGED,
    /** A port's LID changed. */
    LID_CHANGED,
    /** A port's P_Key table changed. */
    PARTITION_KEY_CHANGED,
    /** The subnet manager changed, or asks its clients to register again. */
    SUBNET_MANAGER_CHANGED,
    /** The device failed or was removed. The library has already let go of it. */
    DEVICE_REMOVED,
    /** A completion queue failed. */
    COMPLETION_QUEUE_ERROR,
    /** A queue pair failed in a way that no completion reports. */
    QUEUE_PAIR_ERROR,
    /** A peer's invalid request moved a queue pair to the error state. */
    QUEUE_PAIR_REQUEST_ERROR,
    /** A peer's access violation moved a queue pair to the error state. */
    QUEUE_PAIR_ACCESS_ERROR,
    /** The first packet reached a queue pair that is not yet ready to send. */
    COMMUNICATION_ESTABLISHED,
    /** A send queue has drained. */
    SEND_QUEUE_DRAINED,
    /** A queue pair moved to its alternate path. */
    PATH_MIGRATED,
    /** A queue pair could not move to its alternate path. */
    PATH_MIGRATION_ERROR,
    /** A failed queue pair will take no more receives from its shared receive queue. */
    LAST_RECEIVE_REACHED,
    /** A shared receive queue failed. */
    SHARED_QUEUE_ERROR,
    /** A shared receive queue holds fewer receives than its limit. */
    SHARED_QUEUE_LIMIT_REACHED,
    /** An event that this release does not know. */
    OTHER
}

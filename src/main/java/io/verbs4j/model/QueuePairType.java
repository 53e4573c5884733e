package io.verbs4j.model;

/** The transport service of a queue pair ({@code ibv_qp_type}). */
public enum QueuePairType {
    /** Reliable connection: every operation, acknowledged and in order. */
    RC,
    /** Unreliable connection: sends and writes, which may be lost. */
    UC,
    /** Unreliable datagram: sends of at most one MTU, to any peer. */
    UD
}

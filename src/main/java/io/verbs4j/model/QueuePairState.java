package io.verbs4j.model;

/** The state of a queue pair ({@code ibv_qp_state}). */
public enum QueuePairState {
    /** Takes no requests. */
    RESET,
    /** Takes receives, but nothing arrives yet. */
    INIT,
    /** Ready to receive. */
    RTR,
    /** Ready to send. */
    RTS,
    /** The send queue is being drained. */
    SQD,
    /** The send queue of an unreliable queue pair has failed. */
    SQE,
    /** Failed or disconnected: every request is flushed. */
    ERROR
}

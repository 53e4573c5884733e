package io.verbs4j.model;

/** The state of automatic path migration ({@code ibv_mig_state}). */
public enum MigrationState {
    /** No alternate path is ready. */
    MIGRATED,
    /** An alternate path is loaded, and the peer has yet to agree. */
    REARM,
    /** Both ends are ready to migrate. */
    ARMED
}

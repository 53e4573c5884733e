package io.verbs4j.model;

/**
 * The manager of an InfiniBand subnet (SMInfoRecord).
 *
 * @param lid the LID of its port
 * @param guid the GUID of its port
 * @param priority from 0 to 15; of several managers, the highest becomes the master
 * @param state what it is doing
 * @param activityCount an unsigned 32-bit count that grows while it works
 */
public record SubnetManager(int lid, long guid, int priority, State state, long activityCount) {
    /** The state of a subnet manager. */
    public enum State {
        /** Switched off. */
        NOT_ACTIVE,
        /** Looking for other managers. */
        DISCOVERING,
        /** Ready to take over from the master. */
        STANDBY,
        /** In charge of the subnet. */
        MASTER,
        /** A state that this release does not know. */
        UNKNOWN
    }
}

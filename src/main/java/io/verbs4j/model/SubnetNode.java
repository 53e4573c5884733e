package io.verbs4j.model;

/**
 * A node of an InfiniBand subnet, as reached through one port (NodeRecord). An adapter has one for each connected port.
 *
 * @param lid the port's base LID
 * @param type the kind of node
 * @param guid the node's GUID
 * @param portGuid the port's GUID, which is the second half of its first GID
 * @param port the port's number
 * @param portCount how many ports the node has
 * @param vendorId the vendor's IEEE number
 * @param deviceId the vendor's number for the model
 * @param description the name that the node gives itself; any text of up to 64 bytes
 */
public record SubnetNode(
        int lid,
        Type type,
        long guid,
        long portGuid,
        int port,
        int portCount,
        int vendorId,
        int deviceId,
        String description) {
    /** The kind of node. */
    public enum Type {
        /** A host's channel adapter. */
        ADAPTER,
        /** A switch. */
        SWITCH,
        /** A router to other subnets. */
        ROUTER,
        /** A kind that this release does not know. */
        UNKNOWN
    }
}

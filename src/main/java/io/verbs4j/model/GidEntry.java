package io.verbs4j.model;

/** One entry of a port's GID table. Immutable. */
public interface GidEntry {
    /** The protocol that a GID is for. Both ends of a connection must use the same. */
    enum Type {
        /** InfiniBand. */
        INFINIBAND,
        /** RoCE v1, which stays on one Ethernet segment. */
        ROCE_V1,
        /** RoCE v2, which is routed as UDP. */
        ROCE_V2,
        /** iWARP, whose GID is the port's MAC address and no IP address. */
        IWARP
    }

    /** Returns the place in the table. */
    int index();

    /** Returns the GID. */
    Gid gid();

    /** Returns the protocol. */
    Type type();

    /** Says whether the GID is this process's to use. In a container, a RoCE table also lists the host's addresses. */
    default boolean isLocal() {
        return true;
    }
}

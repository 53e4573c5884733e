package io.verbs4j.model;

import java.net.InetAddress;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** A port at one moment ({@code ibv_query_port}, {@code ibv_query_gid_ex}). Immutable. */
public interface PortInfo {
    /** The logical state of a port. Only an active port carries traffic. */
    enum State {
        /** No link. */
        DOWN,
        /** The link is up, and waits for a subnet manager. */
        INITIALIZING,
        /** Configured, but not yet activated. */
        ARMED,
        /** Carries traffic. */
        ACTIVE,
        /** A state that this release does not know. */
        UNKNOWN
    }

    /** What is on the wire. */
    enum LinkLayer {
        /** InfiniBand, addressed by LID. */
        INFINIBAND,
        /** Ethernet (RoCE or iWARP), addressed by GID. */
        ETHERNET
    }

    /** Returns the port's number, from 1. */
    int number();

    /** Returns the state. */
    State state();

    /** Returns the link layer. */
    LinkLayer linkLayer();

    /** Returns the MTU in use, in bytes. */
    int mtu();

    /** Returns the largest MTU, in bytes. */
    int maxMtu();

    /** Returns the size of the largest message, in bytes. */
    long maxMessageSize();

    /** Returns the local identifier, which is 0 on Ethernet. */
    int lid();

    /** Says whether peers must be addressed by GID, as on every Ethernet port. */
    boolean needsGlobalRoute();

    /** Returns the length of the P_Key table. */
    int partitionKeyCount();

    /** Returns the GID table without its holes. */
    List<GidEntry> gids();

    /** Says whether the port carries traffic. */
    default boolean isActive() {
        return state() == State.ACTIVE;
    }

    /**
     * Returns the GID that queue pairs use unless told otherwise: one of this network namespace first, then a routable
     * one before a link-local one, then RoCE v2 before v1, then IPv4 before IPv6, then the lowest index. On InfiniBand
     * it is the first.
     */
    default Optional<GidEntry> preferredGid() {
        if (linkLayer() == LinkLayer.INFINIBAND) {
            return gids().stream().findFirst();
        }
        return gids().stream().min(preference());
    }

    /**
     * Returns the port's IP addresses in this network namespace, the preferred one first, without link-local IPv6 ones.
     * There are none on InfiniBand, where addresses belong to the IPoIB interface.
     */
    default List<InetAddress> addresses() {
        return gids().stream()
                .filter(entry -> entry.type() == GidEntry.Type.ROCE_V1 || entry.type() == GidEntry.Type.ROCE_V2)
                .filter(entry ->
                        entry.isLocal() && (entry.gid().isIpv4() || !entry.gid().isLinkLocal()))
                .sorted(preference())
                .map(entry -> entry.gid().toInetAddress())
                .distinct()
                .toList();
    }

    /** Returns the first of {@link #addresses()}, to listen on. */
    default Optional<InetAddress> address() {
        return addresses().stream().findFirst();
    }

    private static Comparator<GidEntry> preference() {
        return Comparator.comparing((GidEntry entry) -> !entry.isLocal())
                .thenComparing(entry -> entry.gid().isLinkLocal())
                .thenComparing(entry -> entry.type() != GidEntry.Type.ROCE_V2)
                .thenComparing(entry -> !entry.gid().isIpv4())
                .thenComparingInt(GidEntry::index);
    }
}

package io.verbs4j.internal.rules;

import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.PortInfo;
import io.verbs4j.model.RdmaException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Picks a queue pair's own GID from a port's table. A GID is known by its address and type, since its index can change. */
public final class SourceGids {
    private SourceGids() {}

    private static Optional<GidEntry> find(PortInfo port, GidEntry wanted) {
        // The same address can be on two interfaces, so the old index wins while it still holds the address.
        return port.gids().stream()
                .filter(entry -> entry.gid().equals(wanted.gid()) && entry.type() == wanted.type())
                .min(Comparator.comparing(entry -> entry.index() != wanted.index()));
    }

    /** Returns the entry that now holds the GID which the application chose. */
    public static GidEntry findChosen(PortInfo port, GidEntry chosen) {
        return find(port, chosen)
                .orElseThrow(() -> new RdmaException(
                        RdmaException.Reason.UNREACHABLE,
                        port + " no longer has the GID " + chosen.gid() + " that gidIndex chose; it has "
                                + port.gids()));
    }

    /** Returns the entry that now holds the GID used so far, which a peer may have been told, or else the preferred one. */
    public static @Nullable GidEntry keepOrPrefer(PortInfo port, @Nullable GidEntry used) {
        return Optional.ofNullable(used)
                .flatMap(entry -> find(port, entry))
                .or(port::preferredGid)
                .orElse(null);
    }

    /**
     * Returns the GID from which to reach a peer. A RoCE v2 packet is an IP packet, so both GIDs need one IP version.
     *
     * @param own the queue pair's GID, which is the answer whenever it fits
     * @param chosen whether the application chose {@code own}, which then cannot be replaced
     */
    public static GidEntry towards(Gid peer, PortInfo port, GidEntry own, boolean chosen) {
        if (own.type() != GidEntry.Type.ROCE_V2 || own.gid().isIpv4() == peer.isIpv4()) {
            return own;
        }
        String problem = "cannot reach the IPv" + (peer.isIpv4() ? 4 : 6) + " GID " + peer + " from ";
        if (chosen) {
            throw new RdmaException(RdmaException.Reason.UNREACHABLE, problem + own + ", which gidIndex chose");
        }
        return port.gids().stream()
                .filter(entry -> entry.type() == own.type() && entry.gid().isIpv4() == peer.isIpv4())
                .min(Comparator.comparing((GidEntry entry) -> !entry.isLocal())
                        .thenComparing(entry -> entry.gid().isLinkLocal() != peer.isLinkLocal())
                        .thenComparingInt(entry -> -sharedBytes(entry.gid(), peer))
                        .thenComparingInt(GidEntry::index))
                .orElseThrow(() -> new RdmaException(
                        RdmaException.Reason.UNREACHABLE,
                        problem + port + ", which has no address of that IP version. Give its interface one"));
    }

    private static int sharedBytes(Gid first, Gid second) {
        int at = Arrays.mismatch(first.toBytes(), second.toBytes());
        return at < 0 ? Integer.MAX_VALUE : at;
    }

    /** Says whether a connection by address with a peer can use a GID. On RoCE the GID is then its source address. */
    public static boolean canConnectFrom(GidEntry own, InetAddress peer) {
        return own.type() == GidEntry.Type.INFINIBAND
                || own.type() == GidEntry.Type.IWARP
                || (own.gid().isIpv4() == (peer instanceof Inet4Address)
                        && own.gid().isLinkLocal() == peer.isLinkLocalAddress());
    }
}

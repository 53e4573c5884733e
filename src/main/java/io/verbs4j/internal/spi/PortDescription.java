package io.verbs4j.internal.spi;

import io.verbs4j.model.GidEntry;
import io.verbs4j.model.PortInfo;
import java.net.InetAddress;
import java.util.List;

/** A back end's answer to a port query. {@code interfaceAddresses} is for ports whose GIDs are no IP addresses. */
public record PortDescription(
        int number,
        PortInfo.State state,
        PortInfo.LinkLayer linkLayer,
        int mtu,
        int maxMtu,
        long maxMessageSize,
        int lid,
        boolean needsGlobalRoute,
        int partitionKeyCount,
        List<GidEntry> gids,
        List<InetAddress> interfaceAddresses)
        implements PortInfo {
    public PortDescription {
        gids = List.copyOf(gids);
        interfaceAddresses = List.copyOf(interfaceAddresses);
    }

    @Override
    public List<InetAddress> addresses() {
        return interfaceAddresses.isEmpty() ? PortInfo.super.addresses() : interfaceAddresses;
    }

    @Override
    public String toString() {
        return "port " + number + " (" + state + ", " + linkLayer + ", MTU " + mtu + ")";
    }
}

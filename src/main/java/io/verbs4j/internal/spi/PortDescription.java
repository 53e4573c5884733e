package io.verbs4j.internal.spi;

import io.verbs4j.model.GidEntry;
import io.verbs4j.model.PortInfo;
import java.util.List;

/** A back end's answer to a port query. */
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
        List<GidEntry> gids)
        implements PortInfo {
    public PortDescription {
        gids = List.copyOf(gids);
    }

    @Override
    public String toString() {
        return "port " + number + " (" + state + ", " + linkLayer + ", MTU " + mtu + ")";
    }
}

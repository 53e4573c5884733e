package io.verbs4j.cli.common;

import io.verbs4j.Device;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.Rdma;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.PortInfo;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A device by name, with the port and the GID if the user picked them. */
public record DeviceChoice(
        String name, @Nullable Integer port, @Nullable Integer gidIndex) {

    /** Opens the device, once it is clear that it has RC, and that the port is active and has the GID. The caller closes it. */
    public Device open() {
        Device device = Rdma.open(name);
        try {
            if (!device.supports(Capability.RELIABLE_CONNECTIONS)) {
                throw new CommandFailure(
                        name + " has no RC queue pairs, which this command needs: it lacks the capability "
                                + Capability.RELIABLE_CONNECTIONS + ". Choose another device with -d");
            }
            gid(activePort(device));
            return device;
        } catch (RuntimeException e) {
            device.close();
            throw e;
        }
    }

    /** Sets the port and the GID of the queue pairs that a builder makes. */
    public QueuePairBuilder applyTo(QueuePairBuilder builder) {
        if (port != null) {
            builder.port(port);
        }
        return gidIndex == null ? builder : builder.gidIndex(gidIndex);
    }

    /** Returns the IP address of the chosen GID or else of the port, if there is one. */
    public Optional<InetAddress> findAddress(Device device) {
        PortInfo chosen = activePort(device);
        if (gidIndex == null || chosen.linkLayer() != PortInfo.LinkLayer.ETHERNET) {
            return chosen.address();
        }
        return gid(chosen)
                .map(GidEntry::gid)
                .filter(gid -> gid.isIpv4() || !gid.isLinkLocal())
                .map(Gid::toInetAddress);
    }

    public InetAddress address(Device device) {
        return findAddress(device)
                .orElseThrow(
                        () -> new CommandFailure("port " + activePort(device).number() + " of " + name
                                + " has no routable IP address; give the device's address with --bind"));
    }

    /** Returns the rights that the local target of an RDMA read needs. iWARP delivers the data as a remote write. */
    public static Access readTargetAccess(Device device) {
        return device.supports(Capability.LOCAL_READ_TARGETS) ? Access.LOCAL_WRITE : Access.REMOTE_WRITE;
    }

    private PortInfo activePort(Device device) {
        List<PortInfo> ports = device.info().ports();
        if (port != null && port > ports.size()) {
            throw new CommandFailure(name + " has no port " + port + "; it has " + ports.size());
        }
        return ports.stream()
                .filter(each -> each.isActive() && (port == null || port == each.number()))
                .findFirst()
                .orElseThrow(() -> new CommandFailure((port == null ? "every port" : "port " + port) + " of " + name
                        + " is down; check the link, or run `verbs4j doctor`"));
    }

    private Optional<GidEntry> gid(PortInfo chosen) {
        if (gidIndex == null) {
            return chosen.preferredGid();
        }
        return Optional.of(chosen.gids().stream()
                .filter(entry -> gidIndex.equals(entry.index()))
                .findFirst()
                .orElseThrow(() -> new CommandFailure("port " + chosen.number() + " of " + name
                        + " has no GID at index " + gidIndex + "; `verbs4j devices` lists them")));
    }
}

package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import io.verbs4j.internal.base.Threads;
import io.verbs4j.internal.ibverbs.CmEventChannel.Event;
import io.verbs4j.internal.os.DescriptorWait;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.model.ConnectionRejectedException.Kind;
import io.verbs4j.model.RdmaException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The ports that this process holds on a wildcard address. The kernel binds such a port on every device, so the listeners
 * of all devices share it: one thread for each port hands every request to the listener of the device that it came
 * through. Thread-safe; it takes no device's lock.
 */
final class WildcardPorts {
    /** One device's listener. */
    interface Member {
        String deviceName();

        /** Moves the request's id to the member's channel. If that throws an exception, the id has not moved. */
        void forward(Event request);
    }

    private final IbvProvider provider;
    private final List<Port> ports = new ArrayList<>();

    WildcardPorts(IbvProvider provider) {
        this.provider = provider;
    }

    /** Says whether an address is one of a port that is held here. */
    synchronized boolean holds(InetSocketAddress address) {
        return find(address).isPresent();
    }

    /** Passes the requests for an address on the member's device to the member. Returns the port's number. */
    synchronized int join(Member member, InetSocketAddress address, int backlog, String where) {
        Port port = find(address).orElseGet(() -> open(address, backlog, where));
        if (port.members.entrySet().stream()
                .anyMatch(other -> other.getKey().deviceName().equals(member.deviceName())
                        && (covers(other.getValue(), address.getAddress())
                                || covers(address.getAddress(), other.getValue())))) {
            throw Errno.failure("rdma_bind_addr", where, Errno.EADDRINUSE);
        }
        port.members.put(member, address.getAddress());
        return port.address.getPort();
    }

    /** Ends a membership, if there is one. The last member of a port frees it. */
    synchronized void leave(Member member) {
        for (Port port : List.copyOf(ports)) {
            port.members.remove(member);
            if (port.members.isEmpty()) {
                port.close();
                ports.remove(port);
            }
        }
    }

    private Optional<Port> find(InetSocketAddress address) {
        return ports.stream()
                .filter(port -> port.address.getPort() == address.getPort()
                        && covers(port.address.getAddress(), address.getAddress()))
                .findFirst();
    }

    /** An IPv6 wildcard also takes IPv4. */
    private static boolean covers(InetAddress bound, InetAddress address) {
        return bound.isAnyLocalAddress()
                ? bound instanceof Inet6Address || !(address instanceof Inet6Address)
                : bound.equals(address);
    }

    /** If this fails half-way, the member's {@link #leave} closes the port, which has no members. */
    private Port open(InetSocketAddress address, int backlog, String where) {
        Port port = new Port(new CmEventChannel(provider, where), address);
        ports.add(port);
        port.id = port.channel.listen(Constants.RDMA_PS_TCP, address, backlog, where);
        port.address = CmEventChannel.localAddress(port.id);
        port.start();
        return port;
    }

    private final class Port {
        final CmEventChannel channel;
        final IdentityHashMap<Member, InetAddress> members = new IdentityHashMap<>();
        InetSocketAddress address;
        long id;

        /** Wakes the thread, which closes it on its way out. */
        private @Nullable DescriptorWait wait;

        private boolean closed;

        Port(CmEventChannel channel, InetSocketAddress address) {
            this.channel = channel;
            this.address = address;
        }

        void start() {
            DescriptorWait own = new DescriptorWait();
            try {
                Threads.repeating(() -> step(own), "verbs4j-listen-" + address.getPort())
                        .start();
            } catch (RuntimeException | Error e) {
                own.close();
                throw e;
            }
            wait = own;
        }

        private boolean step(DescriptorWait own) {
            synchronized (WildcardPorts.this) {
                if (closed) {
                    own.close();
                    return false;
                }
                Event event = channel.peek();
                if (event != null) {
                    try {
                        dispatch(event);
                    } catch (RuntimeException e) {
                        channel.consume();
                        throw e;
                    }
                    channel.consume();
                    return true;
                }
            }
            // A close may free the descriptor's number meanwhile, but it also wakes this wait, and nothing is read.
            own.await(channel.descriptor, -1, -1);
            return true;
        }

        private void dispatch(Event event) {
            if (event.type() != RDMA_CM_EVENT_CONNECT_REQUEST) {
                return;
            }
            String device = channel.deviceOf(event.id()).orElse("");
            InetAddress asked = CmEventChannel.localAddress(event.id()).getAddress();
            Optional<Member> taker = members.entrySet().stream()
                    .filter(entry -> entry.getKey().deviceName().equals(device) && covers(entry.getValue(), asked))
                    .map(Map.Entry::getKey)
                    .findFirst();
            if (taker.isEmpty()) {
                channel.turnAway(event.id(), Kind.OTHER_DEVICE);
                return;
            }
            try {
                taker.get().forward(event);
            } catch (RdmaException shortage) {
                channel.turnAway(event.id(), Kind.BACKLOG_FULL);
            }
        }

        void close() {
            if (!closed && wait != null) {
                wait.wake();
            }
            closed = true;
            if (id != 0) {
                channel.destroyId(id);
                id = 0;
            }
            channel.destroy();
        }
    }
}

package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.ibverbs.CmEventChannel.Event;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.NativeListener;
import io.verbs4j.model.ConnectionRejectedException.Kind;
import io.verbs4j.model.EventType;
import io.verbs4j.model.RdmaException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * A device's listeners and connections, and the event channel that they share. Runs under the device's lock.
 *
 * <p>No id owns a queue pair. Ours are moved through their states with the attributes that librdmacm works out, so they
 * can come from our own context, and librdmacm never touches one behind the library's back.
 */
final class CmChannel {
    /** A request that came to a wildcard address, and whose id has been moved to this channel. */
    private record Forwarded(CmListener listener, Event request) {}

    /** A flood of requests must not keep the device's lock, or hold up deadlines. The rest stay readable. */
    private static final int EVENTS_PER_TURN = 64;

    final IbvContextDevice device;
    final CmEventChannel ids;
    final Map<Long, CmConnection> connections = new HashMap<>();

    final Map<Long, CmService> services = new HashMap<>();

    /** The connections whose {@code rdma_connect} runs on another thread. */
    final Set<CmConnection> calling = new LinkedHashSet<>();

    private final Map<Long, CmListener> listeners = new HashMap<>();
    private final Queue<Forwarded> forwarded = new ConcurrentLinkedQueue<>();

    CmChannel(IbvContextDevice device) {
        this.device = device;
        ids = new CmEventChannel(device.provider, device.name);
    }

    NativeListener listen(InetSocketAddress address, int backlog) {
        CmListener listener = new CmListener(address);
        try {
            listener.start(backlog);
            return listener;
        } catch (RuntimeException | Error e) {
            listener.destroy();
            throw e;
        }
    }

    /** Says whether an address is this device's, and throws if it is another's. */
    boolean checkOwner(InetSocketAddress address, String where) {
        Optional<String> owner = device.provider.deviceWith(address.getAddress());
        if (!owner.orElse(device.name).equals(device.name)) {
            throw new RdmaException(
                    RdmaException.Reason.UNREACHABLE,
                    "cannot listen on " + where + ": the address belongs to " + owner.get());
        }
        return owner.isPresent();
    }

    void drain(EventSink sink, boolean readable) {
        takeForwarded(sink);
        if (!calling.isEmpty()) {
            List.copyOf(calling).forEach(connection -> connection.checkCall(sink));
        }
        for (int i = 0; i < EVENTS_PER_TURN && (readable || ids.hasLeftover()) && ids.peek() != null; i++) {
            // The event may be for an id that has just been forwarded.
            takeForwarded(sink);
            Event event = ids.peek();
            try {
                if (event != null) {
                    dispatch(event, sink);
                }
            } catch (RuntimeException e) {
                Log.warning("cannot handle a connection event of " + device.name, e);
            }
            ids.consume();
        }
    }

    private void dispatch(Event event, EventSink sink) {
        CmConnection connection = connections.get(event.id());
        if (event.type() == RDMA_CM_EVENT_CONNECT_REQUEST) {
            CmListener listener = listeners.get(event.listenId());
            CmService service = services.get(event.listenId());
            if (service != null) {
                service.answer(event.id());
            } else if (listener == null) {
                turnAway(event, Kind.LISTENER_CLOSED);
            } else if (!isOurs(event.id())) {
                turnAway(event, Kind.OTHER_DEVICE);
            } else {
                sink.requested(listener, CmConnection.requested(this, event), event.privateData());
            }
        } else if (event.type() == RDMA_CM_EVENT_DEVICE_REMOVAL && isOurs(event.id())) {
            sink.event(EventType.DEVICE_REMOVED, 0, 0);
        } else if (connection != null) {
            connection.handle(event, sink);
        }
    }

    private void turnAway(Event request, Kind why) {
        ids.turnAway(request.id(), why);
        connections.remove(request.id());
    }

    private boolean isOurs(long id) {
        return ids.deviceOf(id).orElse(device.name).equals(device.name);
    }

    private void takeForwarded(EventSink sink) {
        for (Forwarded next = nextForwarded(); next != null; next = nextForwarded()) {
            try {
                if (next.listener.destroyed) {
                    turnAway(next.request, Kind.LISTENER_CLOSED);
                } else {
                    sink.requested(
                            next.listener, CmConnection.requested(this, next.request), next.request.privateData());
                }
            } catch (RuntimeException e) {
                Log.warning("cannot take a connection request on " + device.name, e);
            }
            forwarded.remove();
        }
    }

    private @Nullable Forwarded nextForwarded() {
        synchronized (forwarded) {
            return forwarded.peek();
        }
    }

    /** Destroys the channel, and any id that an error of the JVM has left without another owner. */
    void destroy() {
        for (Forwarded next = forwarded.peek(); next != null; next = forwarded.peek()) {
            turnAway(next.request, Kind.LISTENER_CLOSED);
            forwarded.remove();
        }
        List.copyOf(listeners.values()).forEach(CmListener::destroy);
        List.copyOf(services.values()).forEach(CmService::destroy);
        List.copyOf(connections.values()).forEach(CmConnection::destroyNow);
        ids.destroy();
    }

    /** Has an id of its own, unless its port is held by a wildcard, which all devices share. */
    private final class CmListener implements NativeListener, WildcardPorts.Member {
        private InetSocketAddress address;
        private long id;
        private boolean destroyed;

        CmListener(InetSocketAddress address) {
            this.address = address;
        }

        void start(int backlog) {
            String where = SocketAddresses.text(address) + " on " + device.name;
            if (!address.getAddress().isAnyLocalAddress()) {
                if (!checkOwner(address, where) || !device.provider.wildcards.holds(address)) {
                    id = ids.listen(Constants.RDMA_PS_TCP, address, backlog, where);
                    listeners.put(id, this);
                    address = CmEventChannel.localAddress(id);
                    return;
                }
            }
            int port = device.provider.wildcards.join(this, address, backlog, where);
            address = new InetSocketAddress(address.getAddress(), port);
        }

        @Override
        public String deviceName() {
            return device.name;
        }

        @Override
        public void forward(Event request) {
            Forwarded next = new Forwarded(this, request);
            // The lock keeps this device from reading an event of the moved id before it can see the request.
            synchronized (forwarded) {
                ids.calls.settingErrno("rdma_migrate_id", device.name, request.id(), ids.handle);
                forwarded.add(next);
            }
            device.wake();
        }

        @Override
        public InetSocketAddress address() {
            return address;
        }

        @Override
        public long handle() {
            return id;
        }

        @Override
        public void destroy() {
            destroyed = true;
            device.provider.wildcards.leave(this);
            if (id != 0) {
                long gone = id;
                ids.destroyId(gone);
                id = 0;
                listeners.remove(gone);
            }
        }
    }
}

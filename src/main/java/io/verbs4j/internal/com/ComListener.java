package io.verbs4j.internal.com;

import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeListener;
import io.verbs4j.model.RdmaException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A listener, with one native listener for each address. A wildcard stands for the addresses that the adapter has at the
 * start: a native wildcard would take the requests of other adapters on WinVerbs, and some NetworkDirect providers refuse it.
 */
public final class ComListener implements NativeListener {
    /** A connection that a peer has asked for. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    public record Request(NativeConnection connection, byte[] privateData) {}

    /** What differs between the back ends. */
    public interface Steps {
        Com newListener();

        /** Binds and listens, and returns the port. */
        int listen(Com listener, InetSocketAddress address, int backlog);

        /** Makes the object that the next request will be given to. */
        Com newConnector();

        /** Returns the listener's method that takes such an object and an {@code OVERLAPPED}. */
        Slot getRequest();

        /** Takes over an object that has been given a request. */
        Request adopt(Com connector, InetSocketAddress local);
    }

    private final ComDevice device;
    private final Steps steps;
    private final List<Part> parts = new ArrayList<>();
    private InetSocketAddress address;

    private ComListener(ComDevice device, InetSocketAddress address) {
        this.device = device;
        this.address = address;
        steps = device.listenerSteps();
    }

    static ComListener open(ComDevice device, InetSocketAddress address, int backlog) {
        ComListener listener = new ComListener(device, address);
        try {
            for (InetAddress own : listener.coveredAddresses()) {
                listener.add(own, backlog);
            }
            return listener;
        } catch (RuntimeException | Error e) {
            listener.destroy();
            throw e;
        }
    }

    /** The IPv6 wildcard covers both versions. */
    private List<InetAddress> coveredAddresses() {
        InetAddress asked = address.getAddress();
        if (!asked.isAnyLocalAddress()) {
            return List.of(asked);
        }
        List<InetAddress> covered = device.addresses().stream()
                .filter(own -> own instanceof Inet4Address || !(asked instanceof Inet4Address))
                .toList();
        if (covered.isEmpty()) {
            throw new RdmaException(
                    RdmaException.Reason.UNREACHABLE,
                    "cannot listen on " + SocketAddresses.text(address) + ": " + device.name
                            + " has no such IP address. Give its network interface one");
        }
        return covered;
    }

    private void add(InetAddress own, int backlog) {
        steps.newListener().into(listener -> {
            int port = steps.listen(listener, new InetSocketAddress(own, address.getPort()), backlog);
            address = new InetSocketAddress(address.getAddress(), port);
            return parts.add(new Part(listener, new InetSocketAddress(own, port)));
        });
        Part part = parts.get(parts.size() - 1);
        part.offered = steps.newConnector();
        device.watch(part);
    }

    @Override
    public InetSocketAddress address() {
        return address;
    }

    @Override
    public long handle() {
        return parts.get(0).listener.pointer();
    }

    @Override
    public void destroy() {
        for (Part part : parts) {
            device.unwatch(part);
            part.listener.cancel();
            part.dropOffered();
            part.listener.release();
        }
    }

    private final class Part implements ComDevice.Source {
        final Com listener;
        private final InetSocketAddress local;
        private final Overlapped call;
        private @Nullable Com offered;
        private @Nullable Request adopted;

        Part(Com listener, InetSocketAddress local) {
            this.listener = listener;
            this.local = local;
            call = listener.newCall(device.event);
        }

        @Override
        public void drain(EventSink sink) {
            if (call.isDone()) {
                handOver(sink);
            }
            if (call.isIdle() && device.isWatching(this)) {
                offered = offered != null ? offered : steps.newConnector();
                call.start(steps.getRequest(), subject(), offered.pointer());
            }
        }

        private String subject() {
            return SocketAddresses.text(local) + " on " + device.name;
        }

        /** After an error of the JVM it runs again, and reports the same connection. */
        private void handOver(EventSink sink) {
            try {
                listener.dialect.check(call.status(), steps.getRequest(), subject());
                adopted = adopted != null ? adopted : steps.adopt(Objects.requireNonNull(offered), local);
            } catch (RdmaException e) {
                dropOffered();
                call.finish();
                throw e;
            }
            offered = null;
            sink.requested(ComListener.this, adopted.connection, adopted.privateData);
            adopted = null;
            call.finish();
        }

        /** Releasing an object that holds a request refuses the peer. */
        void dropOffered() {
            if (offered != null) {
                offered.release();
                offered = null;
            }
        }
    }
}

package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.NativeListener;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A listening {@code IWVConnectEndpoint}. Each request needs a fresh endpoint, which is offered in advance. */
final class WvListener implements NativeListener, WvDevice.Source {
    private final WvDevice device;
    private final Com endpoint;
    private final Overlapped request;
    private InetSocketAddress address;
    private @Nullable Com offered;

    private WvListener(WvDevice device, InetSocketAddress address) {
        this.device = device;
        this.address = address;
        request = new Overlapped(device.event);
        endpoint = device.provider.create(Method.CREATE_ENDPOINT, device.name);
    }

    static WvListener create(WvDevice device, InetSocketAddress address, int backlog) {
        WvListener listener = new WvListener(device, address);
        try {
            listener.start(backlog);
            return listener;
        } catch (RuntimeException | Error e) {
            listener.destroy();
            throw e;
        }
    }

    private void start(int backlog) {
        endpoint.call(Method.BIND, subject(), (Object) WvEndpoints.encode(address));
        WvEndpoints.Attributes bound = WvEndpoints.query(endpoint, subject());
        if (bound.guid() != 0 && bound.guid() != device.guid) {
            throw new RdmaException(
                    Reason.UNREACHABLE, "cannot listen on " + subject() + ": the address belongs to another device");
        }
        address = bound.local();
        endpoint.call(Method.LISTEN, subject(), (long) backlog);
        offer();
        device.sources.add(this);
    }

    private String subject() {
        return SocketAddresses.text(address) + " on " + device.name;
    }

    private void offer() {
        if (offered == null) {
            offered = device.provider.create(Method.CREATE_ENDPOINT, device.name);
        }
        request.start(endpoint, Method.GET_REQUEST, subject(), offered.pointer, request.address());
    }

    @Override
    public void drain(EventSink sink) {
        if (request.isDone()) {
            Com taken = Objects.requireNonNull(offered);
            offered = null;
            if (request.finish() != 0) {
                // The next turn offers another. If the device has gone, its own event ends the listener first.
                taken.release();
                return;
            }
            handOver(taken, sink);
        }
        if (request.isIdle()) {
            offer();
        }
    }

    /** Releasing an endpoint that has not been accepted refuses its peer. */
    private void handOver(Com taken, EventSink sink) {
        WvEndpoints.Attributes asked;
        try {
            asked = WvEndpoints.query(taken, subject());
        } catch (RdmaException e) {
            taken.release();
            throw e;
        }
        if (asked.guid() == device.guid) {
            sink.requested(this, WvConnection.requested(device, taken, asked), asked.data());
        } else {
            taken.release();
        }
    }

    @Override
    public InetSocketAddress address() {
        return address;
    }

    @Override
    public long handle() {
        return endpoint.pointer;
    }

    @Override
    public void destroy() {
        Overlapped.cancel(endpoint, List.of(request));
        device.sources.remove(this);
        if (offered != null) {
            offered.release();
        }
        endpoint.release();
    }
}

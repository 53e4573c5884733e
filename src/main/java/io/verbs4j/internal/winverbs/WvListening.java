package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.com.ComListener;
import io.verbs4j.internal.com.Slot;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.model.RdmaException;
import java.net.InetSocketAddress;

/** Listening with {@code IWVConnectEndpoint}s, which serve both as listeners and as connections. */
record WvListening(WvDevice device) implements ComListener.Steps {
    @Override
    public Com newListener() {
        return newConnector();
    }

    @Override
    public int listen(Com listener, InetSocketAddress address, int backlog) {
        String subject = SocketAddresses.text(address) + " on " + device.name;
        listener.call(Method.BIND, subject, (Object) WvEndpoints.encode(address));
        WvEndpoints.Attributes bound = WvEndpoints.query(listener, subject);
        if (bound.guid() != device.guid) {
            throw new RdmaException(
                    RdmaException.Reason.UNREACHABLE,
                    "cannot listen on " + subject + ": the address belongs to another device");
        }
        listener.call(Method.LISTEN, subject, (long) backlog);
        return bound.local().getPort();
    }

    @Override
    public Com newConnector() {
        return device.provider.create(Method.CREATE_ENDPOINT, device.name);
    }

    @Override
    public Slot getRequest() {
        return Method.GET_REQUEST;
    }

    /** The endpoint's own local address has no port, so the listener's is used. */
    @Override
    public ComListener.Request adopt(Com endpoint, InetSocketAddress local) {
        WvEndpoints.Attributes asked = WvEndpoints.query(endpoint, device.name);
        return new ComListener.Request(WvConnection.requested(device, endpoint, local, asked), asked.data());
    }
}

package io.verbs4j;

import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.model.RdmaException;
import java.net.InetSocketAddress;

/** The owner of a native connection: first a request, on the listening side, and then a connection. */
abstract class Link extends Resource {
    final NativeConnection endpoint;
    private final InetSocketAddress remoteAddress;

    Link(Context context, NativeConnection endpoint, InetSocketAddress remoteAddress) {
        super(context, Kind.CONNECTION);
        this.endpoint = endpoint;
        this.remoteAddress = remoteAddress;
        context.links.put(endpoint, this);
    }

    static void checkResolved(InetSocketAddress address) {
        if (address.isUnresolved()) {
            throw new IllegalArgumentException("cannot resolve the host name " + address.getHostString());
        }
    }

    /** Returns the peer's address. */
    public InetSocketAddress remoteAddress() {
        return remoteAddress;
    }

    /** The handshake failed or the peer left. Called under the lock, perhaps more than once. */
    abstract void failed(RdmaException cause);

    /** Takes a step that only tells the peer, which may have gone already. */
    final void tellPeer(Runnable step) {
        try {
            step.run();
        } catch (RdmaException e) {
            Log.debug("cannot tell the peer of " + this, e);
        }
    }

    final void destroyEndpoint() {
        context.links.remove(endpoint);
        destroy(endpoint);
    }

    final String peerText() {
        return SocketAddresses.text(remoteAddress) + " on " + context.info.name();
    }
}

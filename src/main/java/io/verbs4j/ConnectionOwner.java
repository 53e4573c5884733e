package io.verbs4j;

import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.model.Limit;
import io.verbs4j.model.RdmaException;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The owner of a native connection: first a request, on the listening side, and then a connection. */
abstract class ConnectionOwner extends Resource {
    final Device device;

    private final InetSocketAddress remoteAddress;
    private @Nullable NativeConnection nativeConnection;

    ConnectionOwner(Device device, InetSocketAddress remoteAddress) {
        super(device.context, Kind.CONNECTION);
        this.device = device;
        this.remoteAddress = remoteAddress;
    }

    static void checkResolved(InetSocketAddress address) {
        if (address.isUnresolved()) {
            throw new IllegalArgumentException("cannot resolve the host name " + address.getHostString());
        }
    }

    static void checkPrivateData(Context context, String step, byte[] data, Limit limit) {
        context.within("the length of private data with " + step, data.length, 0, limit);
    }

    /** Returns the peer's address. */
    public InetSocketAddress remoteAddress() {
        return remoteAddress;
    }

    /** The handshake failed or the peer left. Called under the lock, perhaps more than once. */
    abstract void failed(RdmaException cause);

    final void own(NativeConnection connection) {
        nativeConnection = connection;
        device.connections.owners.put(connection, this);
    }

    /** Takes the native connection from its previous owner. */
    final void takeFrom(ConnectionOwner previous) {
        NativeConnection connection = previous.nativeConnection();
        previous.nativeConnection = null;
        own(connection);
    }

    final NativeConnection nativeConnection() {
        return Objects.requireNonNull(nativeConnection);
    }

    /** Takes a step that only tells the peer, which may have gone already. */
    final void tellPeer(Consumer<NativeConnection> step) {
        try {
            if (nativeConnection != null) {
                step.accept(nativeConnection);
            }
        } catch (RdmaException e) {
            Log.debug("cannot tell the peer of " + this, e);
        }
    }

    /** Destroys the native connection, if there still is one, and says whether that has spoiled the queue pair. */
    final boolean destroyNativeConnection() {
        NativeConnection connection = nativeConnection;
        if (connection == null) {
            return false;
        }
        device.connections.owners.remove(connection);
        destroy(connection);
        nativeConnection = null;
        return connection.spoiledQueuePair();
    }

    final String peerText() {
        return SocketAddresses.text(remoteAddress) + " on " + context.info.name();
    }
}

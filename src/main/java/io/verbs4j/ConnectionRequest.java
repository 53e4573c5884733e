package io.verbs4j;

import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.RdmaException;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A peer's wish to connect. Accept it or reject it, once. Closing it, or its listener, rejects it if neither has been
 * done. Thread-safe.
 */
public final class ConnectionRequest extends Link {
    private final Listener listener;
    private final InetSocketAddress localAddress;
    private final byte[] privateData;
    private byte[] refusal = {};
    private boolean accepted;
    private volatile @Nullable RdmaException withdrawn;

    ConnectionRequest(Listener listener, NativeConnection endpoint, byte[] privateData) {
        super(listener.context, endpoint, endpoint.remoteAddress());
        this.listener = listener;
        this.privateData = privateData;
        localAddress = endpoint.localAddress();
        dependOn(listener);
    }

    /** Returns the address that the peer asked for. */
    public InetSocketAddress localAddress() {
        return localAddress;
    }

    /** Returns the peer's private data: exact from verbs4j, and perhaps padded with zeros from other programs. */
    public byte[] privateData() {
        return privateData.clone();
    }

    /** Accepts with the default options. */
    public Connection accept(QueuePair queuePair) throws InterruptedException {
        return accept(queuePair, ConnectOptions.defaults());
    }

    /**
     * Accepts onto an unconnected RC queue pair of the listener's device ({@code rdma_accept}), and waits for the peer to
     * confirm. Post receives first: data can arrive before this returns.
     *
     * @throws RdmaException if the peer has gone, the listener is closed, or the time runs out; the caller still has to close the queue pair
     */
    public Connection accept(QueuePair queuePair, ConnectOptions options) throws InterruptedException {
        return answer(queuePair, options).awaitHandshake();
    }

    /** Accepts without blocking. The future completes on a thread of the library; cancelling it ends the attempt. */
    public CompletableFuture<Connection> acceptAsync(QueuePair queuePair, ConnectOptions options) {
        try {
            return answer(queuePair, options).handshakeFuture();
        } catch (RdmaException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    private Connection answer(QueuePair queuePair, ConnectOptions options) {
        return queuePair.control(() -> {
            RdmaException cause = withdrawn;
            if (cause != null) {
                throw new RdmaException(cause.reason(), this + " was withdrawn: " + cause.getMessage());
            }
            if (!accepted && !listener.isOpen()) {
                throw listener.endedException();
            }
            queuePair.checkPeer(this);
            Connection.prepare(queuePair);
            Handshake terms = queuePair.settings.handshake(options);
            accepted = true;
            end(Ending.CLOSED);
            Connection connection = new Connection(queuePair, endpoint, remoteAddress(), options, privateData);
            connection.orClose(() -> endpoint.accept(queuePair.pair, terms));
            return connection;
        });
    }

    /** Rejects ({@code rdma_reject}). It does nothing if the request has been answered or withdrawn. */
    public void reject() {
        close();
    }

    /** Rejects with up to {@link ConnectOptions#maxPrivateData()} bytes for the peer. */
    public void reject(byte[] reason) {
        byte[] checked = ConnectOptions.defaults().withPrivateData(reason).privateData();
        context.locked(() -> {
            refusal = checked;
            close();
        });
    }

    boolean wasWithdrawn() {
        return withdrawn != null;
    }

    @Override
    void failed(RdmaException cause) {
        withdrawn = cause;
        close();
    }

    @Override
    void release(Ending why) {
        listener.forget(this);
        if (!accepted) {
            if (withdrawn == null) {
                tellPeer(() -> endpoint.reject(PrivateData.frame(refusal)));
            }
            destroyEndpoint();
        }
    }

    @Override
    public String toString() {
        return "the connection request from " + peerText();
    }
}

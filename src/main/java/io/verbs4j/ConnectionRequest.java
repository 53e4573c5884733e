package io.verbs4j;

import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.Refusals;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.ConnectionRejectedException;
import io.verbs4j.model.Limit;
import io.verbs4j.model.RdmaException;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A peer's wish to connect. Accept it or reject it, once. Closing it, or its listener, rejects it if neither has been
 * done. Thread-safe.
 */
public final class ConnectionRequest extends ConnectionOwner {
    final Listener listener;

    private final InetSocketAddress localAddress;
    private final byte[] privateData;
    private byte @Nullable [] refusal;
    private volatile @Nullable RdmaException withdrawn;

    ConnectionRequest(Listener listener, Device device, NativeConnection connection, byte[] privateData) {
        super(device, connection.remoteAddress());
        this.listener = listener;
        this.privateData = privateData;
        localAddress = connection.localAddress();
    }

    /** Returns the device that the request came through. The queue pair that accepts it must be of that device. */
    public Device device() {
        return device;
    }

    /** Returns the address that the peer asked for. */
    public InetSocketAddress localAddress() {
        return localAddress;
    }

    /** Returns the peer's private data as it arrived. InfiniBand and RoCE pad it with zeros. */
    public byte[] privateData() {
        return privateData.clone();
    }

    /** Accepts with the default options. */
    public Connection accept(QueuePair queuePair) throws InterruptedException {
        return accept(queuePair, ConnectOptions.defaults());
    }

    /**
     * Accepts onto an unconnected RC queue pair of {@link #device()} ({@code rdma_accept}), and waits for the peer to
     * confirm. Post receives first: data can arrive before this returns.
     *
     * @throws RdmaException if the peer has gone, the listener is closed, or the time runs out; the caller still has to
     *     close the queue pair
     */
    public Connection accept(QueuePair queuePair, ConnectOptions options) throws InterruptedException {
        TimeLimit limit = TimeLimit.startingNow(options.timeout());
        return limit.control(queuePair, () -> answer(queuePair, options, limit)).awaitHandshake();
    }

    /** Accepts without blocking. The future completes on a thread of the library; cancelling it ends the attempt. */
    public CompletableFuture<Connection> acceptAsync(QueuePair queuePair, ConnectOptions options) {
        TimeLimit limit = TimeLimit.startingNow(options.timeout());
        try {
            return limit.controlUninterruptibly(queuePair, () -> answer(queuePair, options, limit))
                    .handshakeFuture();
        } catch (RdmaException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    /** The caller holds the lock of the queue pair's device. */
    Connection answer(QueuePair queuePair, ConnectOptions options, TimeLimit limit) {
        RdmaException cause = withdrawn;
        if (cause != null) {
            throw new RdmaException(cause.reason(), this + " was withdrawn: " + cause.getMessage());
        }
        if (!listener.isListening()) {
            throw listener.endedException();
        }
        queuePair.checkPeer(this);
        checkPrivateData(context, "an accept", options.privateData(), Limit.ACCEPT_PRIVATE_DATA);
        return Connection.accept(queuePair, this, options, limit);
    }

    /** Rejects ({@code rdma_reject}). It does nothing if the request has been answered or withdrawn. */
    public void reject() {
        close();
    }

    /** Rejects with bytes for the peer, up to the device's {@link Limit#REJECT_PRIVATE_DATA}. */
    public void reject(byte[] reason) {
        checkPrivateData(context, "a rejection", reason, Limit.REJECT_PRIVATE_DATA);
        byte[] copy = reason.clone();
        context.locked(() -> {
            refusal = copy;
            end(Ending.CLOSED);
        });
    }

    /** Rejects on the library's behalf. */
    void turnAway(ConnectionRejectedException.Kind why) {
        reject(Refusals.note(why));
    }

    boolean wasWithdrawn() {
        return withdrawn != null;
    }

    @Override
    void failed(RdmaException cause) {
        withdrawn = cause;
        end(Ending.CLOSED);
    }

    @Override
    void release(Ending why) {
        listener.waiting.forget(this);
        if (withdrawn == null) {
            byte[] data = refusal != null
                    ? refusal
                    : listener.isListening()
                            ? new byte[0]
                            : Refusals.note(ConnectionRejectedException.Kind.LISTENER_CLOSED);
            tellPeer(connection -> connection.reject(data));
        }
        destroyNativeConnection();
    }

    @Override
    public String toString() {
        return "the connection request from " + peerText();
    }
}

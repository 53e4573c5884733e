package io.verbs4j;

import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.model.Capability;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair's connection by address ({@code rdma_cm_id}). The two share one life: closing either disconnects and
 * closes both. Thread-safe.
 *
 * <p>When either side disconnects, the queue pair enters the error state and its outstanding requests are flushed. A
 * failed request does not by itself end the connection.
 */
public final class Connection extends Link {
    private final QueuePair queuePair;
    private final Duration timeout;
    private final long deadline;
    private final CompletableFuture<Connection> handshake = new CompletableFuture<>();
    private final CompletableFuture<Connection> disconnected = new CompletableFuture<>();

    /** Known from the request on the accepting side, and from the answer on the connecting side. */
    private volatile byte @Nullable [] privateData;

    private volatile InetSocketAddress localAddress = new InetSocketAddress(0);
    private volatile boolean connected;
    private @Nullable RdmaException failure;
    private boolean detached;

    Connection(
            QueuePair queuePair,
            NativeConnection endpoint,
            InetSocketAddress peer,
            ConnectOptions options,
            byte @Nullable [] privateData) {
        super(queuePair.context, endpoint, peer);
        this.queuePair = queuePair;
        this.privateData = privateData;
        timeout = options.timeout();
        deadline = Deadline.after(timeout);
        dependOn(queuePair);
        queuePair.connection = this;
        context.handshakes.add(this);
        context.device.wake();
    }

    static Connection connect(QueuePair queuePair, InetSocketAddress address, ConnectOptions options) {
        Context context = queuePair.context;
        context.require(Capability.CONNECT_BY_ADDRESS);
        if (options.typeOfService() != 0) {
            context.require(Capability.TYPE_OF_SERVICE);
        }
        checkResolved(address);
        options.source().ifPresent(source -> checkFamily(source, address));
        return queuePair.control(() -> {
            prepare(queuePair);
            Handshake terms = queuePair.settings.handshake(options);
            return new Connection(
                    queuePair, context.device.connect(queuePair.pair, address, terms), address, options, null);
        });
    }

    private static void checkFamily(InetSocketAddress source, InetSocketAddress target) {
        if (source.getAddress().getClass() != target.getAddress().getClass()) {
            throw new IllegalArgumentException("cannot connect from " + SocketAddresses.text(source) + " to "
                    + SocketAddresses.text(target) + ": both must be IPv4, or both IPv6");
        }
    }

    static void prepare(QueuePair queuePair) {
        if (queuePair.type() != QueuePairType.RC) {
            throw new IllegalArgumentException("only an RC queue pair connects by address, not " + queuePair);
        }
        queuePair.prepareToConnect();
    }

    /** Returns the queue pair. */
    public QueuePair queuePair() {
        return queuePair;
    }

    /** Returns our own address. */
    public InetSocketAddress localAddress() {
        return localAddress;
    }

    /** Returns the peer's private data: exact from verbs4j, and perhaps padded with zeros from other programs. */
    public byte[] privateData() {
        return Objects.requireNonNull(privateData).clone();
    }

    /** Says whether neither side has disconnected yet. */
    public boolean isConnected() {
        return connected;
    }

    /** Disconnects ({@code rdma_disconnect}), but leaves the queue pair open. It may be called more than once. */
    public void disconnect() {
        context.locked(() -> hangUp("the connection was ended on this side"));
    }

    /** Waits until the connection has ended, for any reason, and says whether it has. */
    public boolean awaitDisconnect(Duration timeout) throws InterruptedException {
        try {
            disconnected.get(Deadline.nanos(timeout), TimeUnit.NANOSECONDS);
            return true;
        } catch (TimeoutException | ExecutionException e) {
            return false;
        }
    }

    /** Returns a future that completes, on a thread of the library, when the connection has ended for any reason. */
    public CompletableFuture<Connection> onDisconnect() {
        return CallbackThreads.relay(disconnected, connection -> {});
    }

    /** Returns the {@code rdma_cm_id} or {@code IWVConnectEndpoint} pointer. It is valid until the close, and must not be freed. */
    public long unsafeHandle() {
        return control(endpoint::handle);
    }

    @Override
    public void close() {
        context.locked(() -> {
            if (!detached) {
                queuePair.close();
            }
        });
    }

    /** The event thread keeps the deadline, and a close completes the future, so this cannot hang. */
    Connection awaitHandshake() throws InterruptedException {
        try {
            return handshake.get();
        } catch (InterruptedException e) {
            giveUp();
            throw e;
        } catch (ExecutionException e) {
            RdmaException cause = (RdmaException) Objects.requireNonNull(e.getCause());
            cause.fillInStackTrace();
            throw cause;
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // it only watches for a cancel
    CompletableFuture<Connection> handshakeFuture() {
        CompletableFuture<Connection> future = CallbackThreads.relay(handshake, Connection::giveUp);
        future.whenComplete((connection, failure) -> {
            if (connection != this) {
                giveUp();
            }
        });
        return future;
    }

    /** Ends the connection, and leaves the application its queue pair: after a failed handshake, or a reset. */
    void giveUp() {
        context.locked(() -> detached = true);
        end(Ending.CLOSED);
    }

    void established(byte[] answer) {
        if (context.handshakes.remove(this)) {
            if (privateData == null) {
                privateData = answer;
            }
            localAddress = endpoint.localAddress();
            connected = true;
            queuePair.health.entered(QueuePairState.RTS);
            handshake.complete(this);
        }
    }

    @Override
    void failed(RdmaException cause) {
        if (context.handshakes.contains(this)) {
            failure = localTrouble().orElse(cause);
            giveUp();
        } else {
            hangUp(cause.getMessage());
        }
    }

    /** Fails a handshake that is overdue, and returns the milliseconds that it has left. */
    int checkDeadline() {
        int left = Deadline.millisLeft(deadline);
        if (left == 0) {
            failed(new RdmaException(
                    Reason.TIMED_OUT,
                    this + " was not made within " + timeout.toMillis()
                            + " ms. Check that the peer is up and answers requests"));
        }
        return left;
    }

    /** Fails the handshake if its port is down now; an event may be older than the handshake. */
    void checkPort() {
        localTrouble().ifPresent(this::failed);
    }

    /** A dead port or device shows in a handshake as a missing route or a silent peer, often before its own event. */
    private Optional<RdmaException> localTrouble() {
        try {
            context.activePort(queuePair.port());
            return Optional.empty();
        } catch (RdmaException e) {
            return e.reason() == Reason.PORT_DOWN || e.reason() == Reason.DEVICE_REMOVED
                    ? Optional.of(new RdmaException(e.reason(), this + " failed: " + e.getMessage()))
                    : Optional.empty();
        }
    }

    private void hangUp(String reason) {
        if (connected) {
            connected = false;
            queuePair.health.fail(reason);
            tellPeer(endpoint::disconnect);
            disconnected.complete(this);
        }
    }

    @Override
    void release(Ending why) {
        queuePair.connection = null;
        try {
            hangUp("the connection was closed");
            destroyEndpoint();
        } finally {
            if (context.handshakes.remove(this)) {
                queuePair.health.refreshQuietly();
                if (queuePair.health.state() != QueuePairState.INIT) {
                    queuePair.health.fail("the handshake did not finish");
                }
                handshake.completeExceptionally(failure != null ? failure : endedException());
            }
        }
    }

    @Override
    public String toString() {
        return "the connection with " + peerText();
    }
}

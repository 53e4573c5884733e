package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Promise;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.model.Capability;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.Limit;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair's connection by address ({@code rdma_cm_id}). The two share one life: closing either disconnects and
 * closes both. Thread-safe.
 *
 * <p>When either side disconnects, the queue pair enters the error state and its outstanding requests are flushed. When
 * the queue pair fails, as it does with any failed request, the connection ends.
 */
public final class Connection extends ConnectionOwner {
    private final QueuePair queuePair;
    private final TimeLimit limit;
    private final Promise<Connection> handshake = new Promise<>();
    private final Promise<Connection> disconnected = new Promise<>();

    /** Known from the request on the accepting side, and from the answer on the connecting side. */
    private volatile byte @Nullable [] privateData;

    private volatile InetSocketAddress localAddress = new InetSocketAddress(0);
    private volatile boolean connected;

    /** Whether the caller has stopped waiting for the handshake, which is still to be undone. */
    private volatile boolean abandoned;

    /** Whether the queue pair has gone back to the application, and is no longer closed with this. */
    private volatile boolean detached;

    private boolean established;
    private boolean peerTold;

    /** Whether the handshake got so far that the queue pair cannot be used for another. */
    private boolean spoiled;

    private @Nullable RdmaException failure;

    private Connection(QueuePair queuePair, InetSocketAddress peer, TimeLimit limit) {
        super(queuePair.domain().device(), peer);
        this.queuePair = queuePair;
        this.limit = limit;
    }

    /** Checks what needs no lock. */
    static void checkConnect(Context context, InetSocketAddress target, ConnectOptions options) {
        context.require(Capability.CONNECT_BY_ADDRESS);
        if (options.typeOfService() != 0) {
            context.require(Capability.TYPE_OF_SERVICE);
        }
        checkResolved(target);
        checkPrivateData(context, "a connect", options.privateData(), Limit.CONNECT_PRIVATE_DATA);
        options.source().ifPresent(source -> {
            if (source.getAddress().getClass() != target.getAddress().getClass()) {
                throw new IllegalArgumentException("cannot connect from " + SocketAddresses.text(source) + " to "
                        + SocketAddresses.text(target) + ": both must be IPv4, or both IPv6");
            }
        });
    }

    /** Starts a connect. The caller holds the lock. */
    static Connection connect(QueuePair queuePair, InetSocketAddress target, ConnectOptions options, TimeLimit limit) {
        prepare(queuePair);
        Handshake terms = queuePair.settings.handshake(options, target, true);
        Connection connection = new Connection(queuePair, target, limit);
        connection.begin(() -> connection.own(queuePair.context.device.connect(queuePair.pair, target, terms)));
        return connection;
    }

    /** Starts an accept, which uses up the request unless the queue pair does not fit. The caller holds the lock. */
    static Connection accept(QueuePair queuePair, ConnectionRequest request, ConnectOptions options, TimeLimit limit) {
        prepare(queuePair);
        Handshake terms = queuePair.settings.handshake(options, request.remoteAddress(), false);
        Connection connection = new Connection(queuePair, request.remoteAddress(), limit);
        connection.privateData = request.privateData();
        connection.begin(() -> {
            connection.takeFrom(request);
            request.end(Ending.CLOSED);
            // The peer's first message may arrive, and be answered, before its confirmation does.
            connection.nativeConnection().accept(queuePair.pair, terms).ifPresent(connection::readyToSend);
        });
        return connection;
    }

    static void prepare(QueuePair queuePair) {
        if (queuePair.type() != QueuePairType.RC) {
            throw new IllegalArgumentException("only an RC queue pair connects by address, not " + queuePair);
        }
        queuePair.prepareToConnect();
    }

    private void begin(Runnable start) {
        orClose(() -> {
            dependOn(queuePair);
            queuePair.connection = this;
            device.connections.handshakes.add(this);
            start.run();
            context.device.wake();
        });
    }

    /** Returns the queue pair. */
    public QueuePair queuePair() {
        return queuePair;
    }

    /** Returns our own address. */
    public InetSocketAddress localAddress() {
        return localAddress;
    }

    /** Returns the peer's private data as it arrived. InfiniBand and RoCE pad it with zeros. */
    public byte[] privateData() {
        return Objects.requireNonNull(privateData).clone();
    }

    /** Says whether requests can still succeed: neither side has disconnected, and the queue pair has not failed. */
    public boolean isConnected() {
        return connected;
    }

    /**
     * Disconnects ({@code rdma_disconnect}), but leaves the queue pair open. Like a close, it first waits a moment for
     * submitted sends. It may be called more than once.
     */
    public void disconnect() {
        if (connected) {
            Linger.awaitSends(queuePair);
        }
        context.locked(() -> hangUp("the connection was ended on this side"));
    }

    /** Waits until the connection has ended, for any reason, and says whether it has. */
    public boolean awaitDisconnect(Duration timeout) throws InterruptedException {
        return disconnected.await(Deadline.after(timeout));
    }

    /** Returns a future that completes, on a thread of the library, when the connection has ended for any reason. */
    public CompletableFuture<Connection> onDisconnect() {
        return disconnected.newFuture();
    }

    /**
     * Returns the {@code rdma_cm_id} or {@code IWVConnectEndpoint} pointer. It is valid until the close, and must not
     * be freed.
     */
    public long unsafeHandle() {
        return control(() -> nativeConnection().handle());
    }

    @Override
    Resource closedAs() {
        return detached ? this : queuePair;
    }

    @Override
    public void close() {
        if (!detached) {
            queuePair.close();
        }
    }

    /** Waits for the handshake. It keeps its own deadline, so that it does not depend on the lock being free. */
    Connection awaitHandshake() throws InterruptedException {
        try {
            if (!handshake.await(limit.deadline())) {
                whenLockIsFree(this::checkDeadline);
                failIfOverdue();
            }
        } catch (InterruptedException | Error e) {
            abandon();
            throw e;
        }
        return handshake.get();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // it only watches for a cancel
    CompletableFuture<Connection> handshakeFuture() {
        try {
            CompletableFuture<Connection> future = handshake.newFuture();
            future.whenComplete((connection, cause) -> {
                if (connection != this && isOpen()) {
                    abandon();
                }
            });
            return future;
        } catch (Error e) {
            abandon();
            throw e;
        }
    }

    /** Undoes a handshake that nobody waits for any more: now if the lock is free, and else on the event thread. */
    private void abandon() {
        abandoned = true;
        device.connections.handshakes.add(this);
        whenLockIsFree(this::endIfAbandoned);
    }

    private void whenLockIsFree(Runnable step) {
        if (context.lock.tryLock()) {
            try {
                step.run();
            } finally {
                context.lock.unlock();
            }
        }
    }

    /** The caller holds the lock. */
    void endIfAbandoned() {
        if (abandoned) {
            giveUp();
            device.connections.handshakes.remove(this);
        }
    }

    /** Ends the connection and leaves the application its queue pair, after a failed handshake or a reset. Under the lock. */
    void giveUp() {
        detached = true;
        end(Ending.CLOSED);
    }

    private void readyToSend(QueuePairAttributes inEffect) {
        queuePair.took(inEffect);
        // The peer's first message can fail the queue pair before its confirmation arrives.
        if (queuePair.health.state() != QueuePairState.ERROR) {
            queuePair.health.entered(QueuePairState.RTS);
        }
    }

    void established(byte[] answer, QueuePairAttributes inEffect) {
        if (!established) {
            privateData = privateData == null ? answer : privateData;
            localAddress = nativeConnection().localAddress();
            readyToSend(inEffect);
            connected = true;
            established = true;
        }
        if (queuePair.health.state() == QueuePairState.ERROR) {
            queuePairFailed();
        }
        if (handshake.succeed(this)) {
            device.connections.handshakes.remove(this);
        } else {
            abandoned = true;
        }
        endIfAbandoned();
    }

    @Override
    void failed(RdmaException cause) {
        if (established) {
            hangUp(cause.getMessage());
        } else {
            failure = localTrouble().orElse(cause);
            giveUp();
        }
    }

    /** Ends the handshake if it is overdue or abandoned, and returns the milliseconds that it has left. Under the lock. */
    int checkDeadline() {
        int left = Deadline.millisLeft(limit.deadline());
        if (left == 0 && !established && !abandoned && isOpen()) {
            failed(timedOut());
        }
        endIfAbandoned();
        return left == 0 ? Integer.MAX_VALUE : left;
    }

    /** Tells the caller that the time is up, if it is. It needs no lock. */
    void failIfOverdue() {
        if (Deadline.nanosLeft(limit.deadline()) <= 0 && handshake.value().isEmpty()) {
            handshake.fail(timedOut());
            if (handshake.value().isEmpty()) {
                abandoned = true;
            }
        }
    }

    private RdmaException timedOut() {
        return new RdmaException(
                Reason.TIMED_OUT,
                this + " was not made within " + limit + ". Check that the peer is up and answers requests");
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
        if (established && isCurrent()) {
            connected = false;
            queuePair.health.fail(reason);
            queuePairFailed();
        }
    }

    /** Says whether the queue pair is still this connection's, and has not been reset for another. */
    private boolean isCurrent() {
        return queuePair.connection == this;
    }

    /** Ends an established connection, whose queue pair can carry nothing more. Under the lock. */
    void queuePairFailed() {
        if (established) {
            connected = false;
            if (!peerTold) {
                tellPeer(NativeConnection::disconnect);
                peerTold = true;
            }
            disconnected.succeed(this);
        }
    }

    @Override
    void release(Ending why) {
        try {
            hangUp("the connection was closed");
            spoiled |= destroyNativeConnection();
        } finally {
            if (!established && isCurrent()) {
                checkQueuePairIsUntouched();
            }
            if (isCurrent()) {
                queuePair.connection = null;
            }
            handshake.fail(failure != null ? failure : endedException());
            device.connections.handshakes.remove(this);
        }
    }

    private void checkQueuePairIsUntouched() {
        if (!spoiled) {
            queuePair.health.refreshQuietly();
        }
        if (spoiled || queuePair.health.state() != QueuePairState.INIT) {
            queuePair.health.fail("the handshake did not finish");
        }
    }

    @Override
    public String toString() {
        return "the connection with " + peerText();
    }
}

package io.verbs4j;

import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.Capability;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.Status;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A send queue and a receive queue ({@code ibv_qp}). It belongs to its protection domain, and is also closed with its
 * completion queues and its shared receive queue. Thread-safe.
 *
 * <p>Closing stops its traffic at once. Requests that are still outstanding then fail with {@link Status#CANCELLED}, in
 * the next polls of their completion queue.
 */
public final class QueuePair extends Resource {
    private static final int MULTICAST_NUMBER = 0xffffff;

    private record Group(Gid gid, int lid) {}

    final NativeQueuePair pair;
    final QueuePairSettings settings;
    final QueuePairHealth health;
    final QueuePairQueues queues;

    @Nullable
    Connection connection;

    private final ProtectionDomain domain;
    private final Set<Group> groups = new HashSet<>();
    private volatile @Nullable Object attachment;

    QueuePair(ProtectionDomain domain, QueuePairSettings settings, @Nullable SharedReceiveQueue shared) {
        super(domain.context, Kind.QUEUE_PAIR);
        this.domain = domain;
        this.settings = settings;
        queues = new QueuePairQueues(this, shared);
        health = new QueuePairHealth(this);
        pair = domain.domain.newQueuePair(settings.shape());
        dependOn(domain);
        context.subjects.put(pair.handle(), this);
    }

    /** The rest of the construction, which a close can undo at any step. */
    void start(CompletionQueue sendCompletions, CompletionQueue receiveCompletions) {
        queues.open(sendCompletions, receiveCompletions);
        apply(settings.toInit());
        if (type() == QueuePairType.UD) {
            apply(QueuePairAttributes.of(QueuePairState.RTR));
            apply(settings.toReadyToSend(0));
        }
    }

    /** Returns the send queue. */
    public SendQueue sends() {
        return queues.sends();
    }

    /** Returns the receive queue: the queue pair's own, or the shared one that it draws on. */
    public ReceiveQueue receives() {
        return queues.receives();
    }

    /** Returns the protection domain. */
    public ProtectionDomain domain() {
        return domain;
    }

    /** Returns the transport. */
    public QueuePairType type() {
        return settings.shape().type();
    }

    /** Returns the queue pair number (QPN). A device that connects only by address may give 0. */
    public int number() {
        return pair.number();
    }

    /** Returns the port that the queue pair was built on. */
    public int port() {
        return settings.port().number();
    }

    /** Returns the GID that {@link #endpoint()} carries, if the port has one. */
    public Optional<GidEntry> gid() {
        return Optional.ofNullable(settings.gid());
    }

    /** Returns the most bytes that a request can carry inline. */
    public int maxInline() {
        return settings.shape().maxInline();
    }

    /** Keeps an object of yours with the queue pair, for handlers that serve many. */
    @SuppressWarnings("exports") // see module-info
    public void setAttachment(@Nullable Object attachment) {
        this.attachment = attachment;
    }

    /** Returns the object that {@link #setAttachment} kept. */
    @SuppressWarnings("exports") // see module-info
    public @Nullable Object attachment() {
        return attachment;
    }

    /** Returns what a peer needs to connect or send to this queue pair. */
    public Endpoint endpoint() {
        context.require(Capability.CONNECT_BY_ENDPOINT);
        return settings.endpoint(number());
    }

    /**
     * Connects an RC or UC queue pair to a peer's endpoint, through INIT, RTR and RTS ({@code ibv_modify_qp}). The peer
     * does the same with ours. Send only once it has: an RC request is retried for about half a second.
     */
    public void connect(Endpoint peer) {
        context.require(Capability.CONNECT_BY_ENDPOINT);
        if (type() == QueuePairType.UD || peer.type() != type()) {
            throw new IllegalArgumentException("cannot connect " + this + " to a " + peer
                    + ": both must be RC or both UC; UD takes address handles instead");
        }
        run(() -> {
            prepareToConnect();
            apply(settings.toReadyToReceive(peer));
            apply(settings.toReadyToSend(peer.responderDepth()));
        });
    }

    /** Connects an RC queue pair to a {@link Listener} with the default options. */
    public Connection connect(InetSocketAddress address) throws InterruptedException {
        return connect(address, ConnectOptions.defaults());
    }

    /**
     * Connects an RC queue pair to a {@link Listener} ({@code rdma_connect}). If that is refused, the queue pair and its
     * receives are as before, and it can try again.
     *
     * @throws RdmaException if the address cannot be reached, nothing listens, the peer rejects, or the time runs out
     */
    public Connection connect(InetSocketAddress address, ConnectOptions options) throws InterruptedException {
        return Connection.connect(this, address, options).awaitHandshake();
    }

    /** Connects without blocking. The future completes on a thread of the library; cancelling it ends the attempt. */
    public CompletableFuture<Connection> connectAsync(InetSocketAddress address, ConnectOptions options) {
        try {
            return Connection.connect(this, address, options).handshakeFuture();
        } catch (RdmaException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    /** Brings an unconnected queue pair to INIT. The caller holds the lock. */
    void prepareToConnect() {
        // Some devices fail every queue pair of a port that goes down, and the port is the better explanation.
        context.activePort(port());
        QueuePairState state = health.refresh();
        if (connection == null) {
            health.checkNotFailedByPort();
        }
        if (connection != null || (state != QueuePairState.RESET && state != QueuePairState.INIT)) {
            throw new IllegalStateException(
                    this + " is " + (connection != null ? "in use by " + connection : "in the state " + state)
                            + "; use a new one, or move it to RESET first");
        }
        if (state == QueuePairState.RESET) {
            apply(settings.toInit());
        }
    }

    /** Returns the state as the device sees it now. */
    public QueuePairState state() {
        return control(health::refresh);
    }

    /** Returns every attribute that has a value now ({@code ibv_query_qp}). */
    public QueuePairAttributes query() {
        context.require(Capability.CONNECT_BY_ENDPOINT);
        return control(pair::query);
    }

    /**
     * Changes the state or other attributes ({@code ibv_modify_qp}). ERROR flushes what is outstanding. RESET cancels it,
     * and ends a connection by address.
     *
     * @throws IllegalArgumentException naming the attributes that the change lacks or does not allow
     */
    public void modify(QueuePairAttributes attributes) {
        context.require(Capability.CONNECT_BY_ENDPOINT);
        run(() -> {
            QueuePairState from = health.refresh();
            QueuePairState to = attributes.get(QueuePairAttribute.STATE).orElse(from);
            Transitions.check(this, from, to, attributes);
            attributes.get(QueuePairAttribute.PORT).ifPresent(context::port);
            if (to == QueuePairState.RESET) {
                reset();
                return;
            }
            if (to == QueuePairState.ERROR) {
                health.blame(Status.FLUSHED, "the application moved it to the error state");
            }
            apply(attributes.with(QueuePairAttribute.STATE, to));
        });
    }

    private void apply(QueuePairAttributes attributes) {
        pair.modify(attributes);
        health.entered(attributes.get(QueuePairAttribute.STATE).orElseThrow());
    }

    private void reset() {
        if (connection != null) {
            connection.giveUp();
        }
        queues.reset();
    }

    /** The queue pair has entered the error state, for good or until a reset. Called under the lock. */
    void failed() {}

    /** Creates the address of a UD peer, from this queue pair's port and GID ({@code ibv_create_ah}). */
    public AddressHandle newAddressHandle(Endpoint peer) {
        checkDatagrams();
        if (peer.type() != QueuePairType.UD) {
            throw new IllegalArgumentException("datagrams cannot be sent to a " + peer);
        }
        return domain.newAddressHandle(settings.pathTo(peer.gid(), peer.lid()).build(), peer.number(), peer.queueKey());
    }

    /** Creates the address of a multicast group, with this queue pair's Q_Key. The LID is 0 on Ethernet. */
    public AddressHandle newMulticastHandle(Gid group, int lid) {
        checkGroup(group, lid);
        AddressVector path = settings.pathTo(group, lid).build();
        return domain.newAddressHandle(path, MULTICAST_NUMBER, settings.queueKey());
    }

    AddressHandle newReplyHandle(Gid gid, int lid, int serviceLevel, int number) {
        AddressVector path =
                settings.pathTo(gid, lid).serviceLevel(serviceLevel).build();
        return domain.newAddressHandle(path, number, settings.queueKey());
    }

    /** Starts receiving a multicast group's datagrams ({@code ibv_attach_mcast}). The LID is 0 on Ethernet. */
    public void attachMulticast(Gid group, int lid) {
        checkGroup(group, lid);
        run(() -> {
            if (!groups.contains(new Group(group, lid))) {
                pair.attach(group, lid);
                groups.add(new Group(group, lid));
            }
        });
    }

    /** Stops receiving a multicast group's datagrams ({@code ibv_detach_mcast}). A close does this by itself. */
    public void detachMulticast(Gid group, int lid) {
        run(() -> {
            if (!groups.contains(new Group(group, lid))) {
                throw new IllegalArgumentException(this + " is not attached to the group " + group);
            }
            pair.detach(group, lid);
            groups.remove(new Group(group, lid));
        });
    }

    private void checkGroup(Gid group, int lid) {
        context.require(Capability.MULTICAST);
        checkDatagrams();
        if (!group.toInetAddress().isMulticastAddress() || lid < 0 || lid > 0xffff) {
            throw new IllegalArgumentException("GID " + group + " with LID " + lid + " is no multicast group");
        }
    }

    private void checkDatagrams() {
        if (type() != QueuePairType.UD) {
            throw new IllegalStateException("this needs a UD queue pair, not " + this);
        }
    }

    /** Returns the {@code ibv_qp} or {@code IWVQueuePair} pointer. It is valid until the close; do not post on it or free it. */
    public long unsafeHandle() {
        return control(pair::handle);
    }

    @Override
    void release(Ending why) {
        context.subjects.remove(pair.handle());
        queues.close(why, () -> {
            groups.forEach(group -> retryOnce(() -> pair.detach(group.gid, group.lid)));
            MemoryWindow.destroyParent(this, pair, domain);
        });
    }

    @Override
    public String toString() {
        return type() + " queue pair " + number() + " on " + context.info.name();
    }
}

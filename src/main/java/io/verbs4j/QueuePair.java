package io.verbs4j;

import io.verbs4j.internal.base.Promise;
import io.verbs4j.internal.rules.PathSettings;
import io.verbs4j.internal.rules.QueuePairSettings;
import io.verbs4j.internal.rules.Transitions;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.Capability;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.PathRecord;
import io.verbs4j.model.PortInfo;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.Status;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A send queue and a receive queue ({@code ibv_qp}). It belongs to its protection domain, and is also closed with its
 * completion queues and its shared receive queue. Thread-safe.
 *
 * <p>A close first waits a moment for the sends and writes that were submitted. Requests that are still outstanding then
 * fail with {@link Status#CANCELLED}, in the next polls of their completion queue.
 */
public final class QueuePair extends Resource {
    private static final int MULTICAST_NUMBER = 0xffffff;

    final QueuePairHealth health;
    final QueuePairQueues queues;

    /** Set by {@link #start}, before anyone else can see the queue pair. */
    @SuppressWarnings("NullAway.Init")
    NativeQueuePair pair;

    /** Replaced under the lock, when the port is looked at again. */
    volatile QueuePairSettings settings;

    @Nullable
    Connection connection;

    /** The calls of {@link Listener#accept} that wait for a request to take onto this queue pair. */
    final Set<Promise<ConnectionRequest>> acceptors = ConcurrentHashMap.newKeySet();

    private final ProtectionDomain domain;
    private final MulticastGroups groups = new MulticastGroups(this);
    private boolean created;

    /** The handle by which events name the queue pair. A back end may replace the native one before it connects. */
    private long firstHandle;

    private volatile QueuePairAttributes inEffect = QueuePairAttributes.empty();
    private volatile @Nullable Object attachment;

    QueuePair(ProtectionDomain domain, QueuePairSettings settings, @Nullable SharedReceiveQueue shared) {
        super(domain.context, Kind.QUEUE_PAIR);
        this.domain = domain;
        this.settings = settings;
        queues = new QueuePairQueues(this, shared);
        health = new QueuePairHealth(this);
    }

    /** Makes all that is native. A close can undo it after any step. */
    void start(CompletionQueue sendCompletions, CompletionQueue receiveCompletions) {
        dependOn(domain);
        pair = domain.domain.newQueuePair(settings.shape());
        created = true;
        settings = settings.withShape(pair.shape());
        firstHandle = pair.handle();
        context.subjects.put(firstHandle, this);
        queues.open(sendCompletions, receiveCompletions);
        prepare();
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

    /** Returns the port: the one that the queue pair was built on, unless an accept or a modify has moved it. */
    public int port() {
        return inEffect.get(QueuePairAttribute.PORT).orElse(settings.port().number());
    }

    /** Returns the GID that {@link #endpoint()} carries, if the port has one. */
    public Optional<GidEntry> gid() {
        return Optional.ofNullable(currentSettings().gid());
    }

    /** Returns the most bytes that a request can carry inline: what the device granted. */
    public int maxInline() {
        return settings.shape().maxInline();
    }

    /** Returns the MTU in bytes: the connection's, or until there is one the most that this end will use. */
    public int mtu() {
        return inEffect.get(QueuePairAttribute.MTU).orElse(settings.mtu());
    }

    /**
     * Returns the settings in effect: all that has been set since the last reset, by a connect of either kind or by {@link
     * #modify}. It lacks what the transport lacks, such as retry counts on iWARP. It never blocks.
     */
    public QueuePairAttributes settings() {
        return inEffect;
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
        return currentSettings().endpoint(number());
    }

    /** Looks at the port again, unless a connection has fixed the path. */
    private QueuePairSettings currentSettings() {
        context.locked(() -> {
            if (isOpen()
                    && (type() == QueuePairType.UD
                            || inEffect.get(QueuePairAttribute.PATH).isEmpty())) {
                settings = settings.on(context.port(settings.port().number()));
            }
        });
        return settings;
    }

    /**
     * Connects an RC or UC queue pair to a peer's endpoint, through INIT, RTR and RTS ({@code ibv_modify_qp}). The peer
     * does the same with ours. Send only once it has: an RC request is retried for about half a second.
     */
    public void connect(Endpoint peer) {
        checkPeer(peer);
        run(() -> {
            prepareToConnect();
            apply(settings.toReadyToReceive(peer));
            apply(settings.toReadyToSend(peer.responderDepth()));
        });
    }

    /**
     * Connects to an endpoint along a path from InfiniBand's subnet administrator. The path sets the service level, the rate,
     * the partition and the route, and can lower the MTU and lengthen the default ACK timeout.
     *
     * @throws IllegalArgumentException if the path does not join this port to the peer's, or contradicts a chosen setting
     */
    public void connect(Endpoint peer, PathRecord path) {
        checkPeer(peer);
        context.require(Capability.PARTITION_KEYS);
        run(() -> {
            prepareToConnect();
            PathSettings along = new PathSettings(settings, peer, path);
            apply(along.toReadyToReceive(index -> context.device.queryPartitionKey(port(), index)));
            apply(along.toReadyToSend());
        });
    }

    private void checkPeer(Endpoint peer) {
        context.require(Capability.CONNECT_BY_ENDPOINT);
        if (type() == QueuePairType.UD || peer.type() != type()) {
            throw new IllegalArgumentException("cannot connect " + this + " to a " + peer
                    + ": both must be RC or both UC; UD takes address handles instead");
        }
    }

    /** Connects an RC queue pair to a {@link Listener} with the default options. */
    public Connection connect(InetSocketAddress address) throws InterruptedException {
        return connect(address, ConnectOptions.defaults());
    }

    /**
     * Connects an RC queue pair to a {@link Listener} ({@code rdma_connect}). If nothing listens, the queue pair and its
     * receives are as before, and it can try again. {@link RdmaException#isTransient()} says whether that may help.
     *
     * @throws RdmaException if the address cannot be reached, nothing listens, the peer rejects, or the time runs out
     */
    public Connection connect(InetSocketAddress address, ConnectOptions options) throws InterruptedException {
        Connection.checkConnect(context, address, options);
        TimeLimit limit = TimeLimit.startingNow(options.timeout());
        return limit.control(this, () -> Connection.connect(this, address, options, limit))
                .awaitHandshake();
    }

    /** Connects without blocking. The future completes on a thread of the library; cancelling it ends the attempt. */
    public CompletableFuture<Connection> connectAsync(InetSocketAddress address, ConnectOptions options) {
        try {
            Connection.checkConnect(context, address, options);
            TimeLimit limit = TimeLimit.startingNow(options.timeout());
            return limit.controlUninterruptibly(this, () -> Connection.connect(this, address, options, limit))
                    .handshakeFuture();
        } catch (RdmaException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    /** Brings an unconnected queue pair to INIT. The caller holds the lock. */
    void prepareToConnect() {
        // Some devices fail every queue pair of a port that goes down, and the port is the better explanation.
        PortInfo port = context.activePort(settings.port().number());
        if (connection != null) {
            connection.endIfAbandoned();
        }
        QueuePairState state = health.refresh();
        if (connection == null) {
            health.checkNotFailedByPort();
        }
        if (connection != null || (state != QueuePairState.RESET && state != QueuePairState.INIT)) {
            throw new IllegalStateException(
                    this + " is " + (connection != null ? "in use by " + connection : "in the state " + state)
                            + (context.info.supports(Capability.CONNECT_BY_ENDPOINT)
                                    ? "; use a new one, or move it to RESET first"
                                    : "; use a new one"));
        }
        settings = settings.on(port);
        if (state == QueuePairState.RESET) {
            prepare();
        }
    }

    /** Returns the state as the device sees it now. */
    public QueuePairState state() {
        return control(health::refresh);
    }

    /**
     * Returns every attribute that has a value now ({@code ibv_query_qp}). Where the driver cannot be asked, as on iWARP
     * and mana, these are the {@link #settings()} and the state.
     */
    public QueuePairAttributes query() {
        return control(() -> context.traits.queriesQueuePairs() && context.info.supports(Capability.CONNECT_BY_ENDPOINT)
                ? pair.query()
                : inEffect.with(QueuePairAttribute.STATE, health.refresh()));
    }

    /**
     * Changes the state or other attributes ({@code ibv_modify_qp}). ERROR flushes what is outstanding. RESET cancels it,
     * and both end a connection by address. Only the move to ERROR works without {@link Capability#CONNECT_BY_ENDPOINT}.
     *
     * @throws IllegalArgumentException naming the attributes that the change lacks or does not allow
     */
    public void modify(QueuePairAttributes attributes) {
        if (!attributes.equals(QueuePairAttributes.of(QueuePairState.ERROR))) {
            context.require(Capability.CONNECT_BY_ENDPOINT);
        }
        if (attributes.equals(QueuePairAttributes.of(QueuePairState.RESET))) {
            Linger.awaitReset(this);
        }
        run(() -> {
            QueuePairState from = health.refresh();
            QueuePairState to = attributes.get(QueuePairAttribute.STATE).orElse(from);
            Transitions.check(toString(), type(), from, to, attributes);
            attributes.get(QueuePairAttribute.PORT).ifPresent(context::port);
            switch (to) {
                case RESET -> reset();
                case ERROR -> health.fail("the application moved it to the error state");
                default -> apply(attributes.with(QueuePairAttribute.STATE, to));
            }
        });
    }

    private void prepare() {
        QueuePairAttributes init = settings.toInit();
        pair.prepare(init);
        took(init);
        health.entered(QueuePairState.INIT);
    }

    private void apply(QueuePairAttributes attributes) {
        pair.modify(attributes);
        took(attributes);
        health.entered(attributes.get(QueuePairAttribute.STATE).orElseThrow());
    }

    /** Records attributes that the device now has. The caller holds the lock. */
    void took(QueuePairAttributes attributes) {
        attributes.get(QueuePairAttribute.INITIATOR_DEPTH).ifPresent(depth -> sends().setReadDepth(depth));
        inEffect = inEffect.withAll(attributes)
                .without(QueuePairAttribute.STATE)
                .without(QueuePairAttribute.CURRENT_STATE);
    }

    private void reset() {
        if (connection != null) {
            connection.giveUp();
        }
        queues.reset();
        inEffect = QueuePairAttributes.empty();
    }

    /** The queue pair has entered the error state, for good or until a reset. Called under the lock. */
    void failed() {
        if (connection != null) {
            connection.queuePairFailed();
        }
    }

    /** Creates the address of a UD peer, from this queue pair's port and GID ({@code ibv_create_ah}). */
    public AddressHandle newAddressHandle(Endpoint peer) {
        checkDatagrams();
        if (peer.type() != QueuePairType.UD) {
            throw new IllegalArgumentException("datagrams cannot be sent to a " + peer);
        }
        return domain.newAddressHandle(
                currentSettings().pathTo(peer.gid(), peer.lid()).build(), peer.number(), peer.queueKey());
    }

    /** Creates the address of a multicast group, with this queue pair's Q_Key. The LID is 0 on Ethernet. */
    public AddressHandle newMulticastHandle(Gid group, int lid) {
        checkGroup(group, lid);
        AddressVector path = currentSettings().pathTo(group, lid).build();
        return domain.newAddressHandle(path, MULTICAST_NUMBER, settings.queueKey());
    }

    AddressHandle newReplyHandle(Gid gid, int lid, int serviceLevel, int number) {
        AddressVector path =
                currentSettings().pathTo(gid, lid).serviceLevel(serviceLevel).build();
        return domain.newAddressHandle(path, number, settings.queueKey());
    }

    /**
     * Starts receiving a multicast group's datagrams ({@code ibv_attach_mcast}). On Ethernet the LID is 0, and this also
     * joins the group at the IP layer ({@code rdma_join_multicast}). On InfiniBand, give the LID that the subnet
     * administrator assigned when the port joined the group.
     */
    public void attachMulticast(Gid group, int lid) {
        checkGroup(group, lid);
        run(() -> groups.attach(group, lid, currentSettings().sourceFor(group)));
    }

    /** Stops receiving a multicast group's datagrams ({@code ibv_detach_mcast}). A close does this by itself. */
    public void detachMulticast(Gid group, int lid) {
        run(() -> groups.detach(group, lid));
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

    /**
     * Returns the {@code ibv_qp}, {@code IWVQueuePair} or {@code IND2QueuePair} pointer. It is valid until the close,
     * or on NetworkDirect until a connect is tried again; do not post on it or free it.
     */
    public long unsafeHandle() {
        return control(pair::handle);
    }

    @Override
    void release(Ending why) {
        acceptors.forEach(acceptor -> acceptor.fail(endedException()));
        if (!created) {
            return;
        }
        context.subjects.remove(firstHandle, this);
        queues.close(why, () -> {
            groups.detachAll();
            domain.windows.destroyParent(this, pair::destroy);
        });
    }

    @Override
    public String toString() {
        return type() + " queue pair " + (created ? number() : 0) + " on " + context.info.name();
    }
}

package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import com.sun.jna.Pointer;
import io.verbs4j.internal.ibverbs.Layouts.CmId;
import io.verbs4j.internal.ibverbs.Layouts.ConnParam;
import io.verbs4j.internal.ibverbs.Layouts.QpAttr;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.lang.ref.Reference;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The handshake of one {@code rdma_cm_id}, on either side. */
final class CmConnection implements NativeConnection {
    /** The InfiniBand reject reason for a service that nobody listens on. iWARP reports ECONNREFUSED. */
    private static final int NO_LISTENER = 8;

    private static final int BY_APPLICATION = 28;

    private record Terms(IbvQueuePair queuePair, Handshake handshake) {}

    private final CmChannel channel;
    private final InetSocketAddress remote;
    private long id;
    private @Nullable Terms terms;
    private @Nullable InetSocketAddress source;

    /** The most that the peer's request allows; the connecting side has no such bounds. */
    private int responderBound = Integer.MAX_VALUE;

    private int initiatorBound = Integer.MAX_VALUE;

    private CmConnection(CmChannel channel, InetSocketAddress remote) {
        this.channel = channel;
        this.remote = remote;
    }

    static CmConnection connect(
            CmChannel channel, NativeQueuePair queuePair, InetSocketAddress target, Handshake handshake) {
        CmConnection connection = new CmConnection(channel, target);
        connection.terms = new Terms((IbvQueuePair) queuePair, handshake);
        connection.source = handshake.options().source().orElse(null);
        try {
            connection.resolve();
        } catch (RuntimeException | Error e) {
            connection.destroy();
            throw e;
        }
        return connection;
    }

    static CmConnection requested(CmChannel channel, CmChannel.Event event) {
        CmConnection connection =
                new CmConnection(channel, CmChannel.addressAt(event.id(), CmId.ROUTE__ADDR__DST_ADDR));
        connection.id = event.id();
        connection.responderBound = event.responderDepth();
        connection.initiatorBound = event.initiatorDepth();
        channel.connections.put(event.id(), connection);
        return connection;
    }

    private Terms terms() {
        return Objects.requireNonNull(terms);
    }

    private void call(String call, Object... arguments) {
        channel.calls.settingErrno(call, subject(), arguments);
    }

    private String subject() {
        return SocketAddresses.text(remote) + " from " + channel.device.name;
    }

    private int timeoutMillis() {
        Duration timeout = terms().handshake.options().timeout();
        return timeout.toSeconds() > 60 ? 60_000 : (int) Math.max(1, timeout.toMillis());
    }

    private void resolve() {
        id = channel.newId();
        channel.connections.put(id, this);
        int typeOfService = terms().handshake.options().typeOfService();
        if (typeOfService != 0) {
            call("rdma_set_option", id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, new byte[] {(byte) typeOfService}, 1L);
        }
        Object from = source == null ? (Object) 0L : CmChannel.encode(source);
        call("rdma_resolve_addr", id, from, CmChannel.encode(remote), timeoutMillis());
    }

    void handle(CmChannel.Event event, EventSink sink) {
        try {
            switch (event.type()) {
                case RDMA_CM_EVENT_ADDR_RESOLVED -> addressResolved();
                case RDMA_CM_EVENT_ROUTE_RESOLVED -> offer("rdma_connect");
                case RDMA_CM_EVENT_CONNECT_RESPONSE -> {
                    readyQueuePair();
                    call("rdma_establish", id);
                    sink.established(this, event.privateData());
                }
                case RDMA_CM_EVENT_ESTABLISHED -> sink.established(this, event.privateData());
                case RDMA_CM_EVENT_DISCONNECTED -> sink.disconnected(this);
                case RDMA_CM_EVENT_REJECTED -> rejected(event, sink);
                case RDMA_CM_EVENT_ADDR_ERROR -> throw unreachable("rdma_resolve_addr", event);
                case RDMA_CM_EVENT_ROUTE_ERROR -> throw unreachable("rdma_resolve_route", event);
                case RDMA_CM_EVENT_UNREACHABLE, RDMA_CM_EVENT_CONNECT_ERROR, RDMA_CM_EVENT_DEVICE_REMOVAL ->
                    throw unreachable("the handshake", event);
                default -> {}
            }
        } catch (RdmaException e) {
            sink.failed(this, e);
        }
    }

    private void rejected(CmChannel.Event event, EventSink sink) {
        if (event.status() == BY_APPLICATION) {
            sink.rejected(this, event.privateData());
        } else {
            String why = event.status() == NO_LISTENER || event.status() < 0
                    ? "nothing is listening there"
                    : "the peer gave up or its connection manager refused (reason " + event.status() + ")";
            throw new RdmaException(Reason.REFUSED, "the connection with " + subject() + " was refused: " + why);
        }
    }

    private RdmaException unreachable(String step, CmChannel.Event event) {
        return new RdmaException(
                Reason.UNREACHABLE,
                Errno.message(step, subject(), Math.max(0, -event.status()))
                        + ". There is no RDMA route to that address, or the peer does not answer");
    }

    /** The routing table may choose another device than the queue pair's. Then our own address decides. */
    private void addressResolved() {
        String device = channel.deviceOf(id);
        int port = new Pointer(id).getByte(CmId.PORT_NUM) & 0xff;
        int wanted = terms().handshake.port();
        if (device.equals(channel.device.name) && port == wanted) {
            call("rdma_resolve_route", id, timeoutMillis());
            return;
        }
        Optional<InetAddress> own = source != null
                ? Optional.empty()
                : channel.device.queryPort(wanted).gids().stream()
                        .filter(entry -> entry.type() != GidEntry.Type.INFINIBAND
                                && !entry.gid().isLinkLocal())
                        .map(entry -> entry.gid().toInetAddress())
                        .filter(address ->
                                address.getClass() == remote.getAddress().getClass())
                        .findFirst();
        if (own.isEmpty()) {
            throw new RdmaException(
                    Reason.UNREACHABLE,
                    "cannot reach " + subject() + " port " + wanted + ": the route leads through " + device + " port "
                            + port + ". Use that device and port, or another source address");
        }
        source = new InetSocketAddress(own.get(), 0);
        destroy();
        resolve();
    }

    private void readyQueuePair() {
        Handshake handshake = terms().handshake;
        for (QueuePairState state : List.of(QueuePairState.INIT, QueuePairState.RTR, QueuePairState.RTS)) {
            ByteBuffer attr = Calls.struct(QpAttr.SIZE).putInt(QpAttr.QP_STATE, Codes.encode(Codes.STATES, state));
            int[] mask = {0};
            call("rdma_init_qp_attr", id, attr.array(), mask);
            attr.putInt(QpAttr.QP_ACCESS_FLAGS, Codes.flags(handshake.access()));
            attr.put(QpAttr.MIN_RNR_TIMER, (byte) handshake.rnrTimer());
            lower(attr, QpAttr.MAX_DEST_RD_ATOMIC, handshake.responderDepth());
            lower(attr, QpAttr.MAX_RD_ATOMIC, handshake.initiatorDepth());
            terms().queuePair.modify(attr, mask[0], "to " + state);
        }
    }

    private static void lower(ByteBuffer attr, int offset, int most) {
        attr.put(offset, (byte) Math.min(attr.get(offset) & 0xff, most));
    }

    private void offer(String call) {
        Handshake handshake = terms().handshake;
        IbvQueuePair queuePair = terms().queuePair;
        byte[] data = handshake.privateData();
        NativeBlock block = new NativeBlock((long) ConnParam.SIZE + data.length);
        block.bytes()
                .putLong(ConnParam.PRIVATE_DATA, block.address() + ConnParam.SIZE)
                .put(ConnParam.PRIVATE_DATA_LEN, (byte) data.length)
                .put(ConnParam.RESPONDER_RESOURCES, (byte) Math.min(handshake.responderDepth(), responderBound))
                .put(ConnParam.INITIATOR_DEPTH, (byte) Math.min(handshake.initiatorDepth(), initiatorBound))
                .put(ConnParam.FLOW_CONTROL, (byte) 1)
                .put(ConnParam.RETRY_COUNT, (byte) handshake.retryCount())
                .put(ConnParam.RNR_RETRY_COUNT, (byte) handshake.rnrRetryCount())
                .put(ConnParam.SRQ, (byte) (queuePair.shape().sharedQueue() == null ? 0 : 1))
                .putInt(ConnParam.QP_NUM, queuePair.number())
                .put(ConnParam.SIZE, data);
        call(call, id, block.address());
        Reference.reachabilityFence(block);
    }

    @Override
    public void accept(NativeQueuePair queuePair, Handshake handshake) {
        terms = new Terms((IbvQueuePair) queuePair, handshake);
        try {
            readyQueuePair();
            offer("rdma_accept");
        } catch (RdmaException e) {
            // Every argument has been checked, so it is the id's state that is wrong. Its event is still on the way.
            throw e.reason() == Reason.INVALID_ARGUMENT
                    ? new RdmaException(Reason.REFUSED, "cannot accept " + subject() + ": the peer has given up", e)
                    : e;
        }
    }

    @Override
    public void reject(byte[] privateData) {
        call("rdma_reject", id, privateData, privateData.length);
    }

    @Override
    public void disconnect() {
        call("rdma_disconnect", id);
    }

    @Override
    public InetSocketAddress localAddress() {
        return CmChannel.addressAt(id, CmId.ROUTE__ADDR__SRC_ADDR);
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    public long handle() {
        return id;
    }

    @Override
    public void destroy() {
        if (id != 0) {
            channel.destroyId(id);
            channel.connections.remove(id);
            id = 0;
        }
    }
}

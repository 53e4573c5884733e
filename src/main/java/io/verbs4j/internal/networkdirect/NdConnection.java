package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.com.ComDevice;
import io.verbs4j.internal.com.ComListener;
import io.verbs4j.internal.com.Overlapped;
import io.verbs4j.internal.com.Rejections;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.internal.spi.Refusals;
import io.verbs4j.model.Access;
import io.verbs4j.model.ConnectionRejectedException;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The handshake of one {@code IND2Connector}. One side calls Connect and then CompleteConnect, the other Accept; then both
 * call NotifyDisconnect. The event thread makes these calls. The monitor guards the current one against {@link #canSend}.
 */
final class NdConnection implements NativeConnection, ComDevice.Source {
    /** What the peer sent, with the read limits from our point of view. It can be read only until it is answered. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    private record Offer(int responderDepth, int initiatorDepth, byte[] data) {}

    private final NdDevice device;
    private final Com connector;
    private final InetSocketAddress remote;
    private final Overlapped call;
    private final Overlapped disconnect;
    private InetSocketAddress local;
    private Method step;
    private Offer offer = new Offer(Integer.MAX_VALUE, Integer.MAX_VALUE, new byte[0]);
    private @Nullable NdQueuePair queuePair;
    private @Nullable Handshake terms;

    /** Whether a failure now leaves the queue pair unfit for another attempt. */
    private boolean spoiled;

    private boolean destroyed;

    private NdConnection(
            NdDevice device, Com connector, InetSocketAddress local, InetSocketAddress remote, Method first) {
        this.device = device;
        this.connector = connector;
        this.local = local;
        this.remote = remote;
        step = first;
        call = connector.newCall(device.event);
        disconnect = connector.newCall(device.event);
    }

    static NdConnection connect(NdDevice device, NdQueuePair queuePair, InetSocketAddress target, Handshake terms) {
        InetSocketAddress source = device.source(target, terms.options());
        return device.newConnector().into(connector -> {
            NdConnection connection = new NdConnection(device, connector, source, target, Method.CONNECT);
            NdAddresses.bind(connector, Method.BIND_CONNECTOR, source, connection.subject());
            connection.begin(queuePair, terms);
            return connection;
        });
    }

    static ComListener.Request requested(NdDevice device, Com connector, InetSocketAddress local) {
        NdConnection connection = new NdConnection(
                device,
                connector,
                local,
                NdAddresses.query(connector, Method.PEER_ADDRESS, device.name),
                Method.ACCEPT);
        connection.readOffer();
        return new ComListener.Request(connection, connection.offer.data);
    }

    @Override
    public Optional<QueuePairAttributes> accept(NativeQueuePair pair, Handshake handshake) {
        try {
            begin((NdQueuePair) pair, handshake);
        } catch (RdmaException e) {
            byte[] note = Refusals.note(ConnectionRejectedException.Kind.TERMS);
            connector.invoke(Method.REJECT, note, note.length);
            throw e;
        }
        return Optional.empty();
    }

    private void begin(NdQueuePair pair, Handshake handshake) {
        terms = handshake;
        handshake.tuning().checkMet(inEffect(), subject());
        pair.giveTo(this);
        queuePair = pair;
        device.watch(this);
    }

    private Handshake terms() {
        return Objects.requireNonNull(terms);
    }

    private NdQueuePair queuePair() {
        return Objects.requireNonNull(queuePair);
    }

    private String subject() {
        return SocketAddresses.text(remote) + " from " + device.name;
    }

    private int responderDepth() {
        return Math.min(terms().responderDepth(), offer.responderDepth);
    }

    private int initiatorDepth() {
        return Math.min(terms().initiatorDepth(), offer.initiatorDepth);
    }

    /** A connection has no RNR retries and no timers to set, and restricts no right. */
    private QueuePairAttributes inEffect() {
        return QueuePairAttributes.empty()
                .with(QueuePairAttribute.PORT, terms().port())
                .with(QueuePairAttribute.ACCESS, Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                .with(QueuePairAttribute.RNR_RETRY_COUNT, 0)
                .with(QueuePairAttribute.RESPONDER_DEPTH, responderDepth())
                .with(QueuePairAttribute.INITIATOR_DEPTH, initiatorDepth());
    }

    private byte[] privateData() {
        byte[] data = new byte[Math.max(1, device.info.mostPrivateData())];
        int[] size = {data.length};
        connector.call(Method.PRIVATE_DATA, subject(), data, size);
        return Arrays.copyOf(data, size[0]);
    }

    private void readOffer() {
        int[] inbound = {0};
        int[] outbound = {0};
        connector.call(Method.READ_LIMITS, subject(), inbound, outbound);
        offer = new Offer(inbound[0], outbound[0], privateData());
    }

    /** Says whether the handshake has got far enough to send, though the event thread may not have seen that yet. */
    synchronized boolean canSend() {
        return !destroyed
                && switch (step) {
                    case CONNECT -> false;
                    case ACCEPT -> call.isDone() && call.status() == 0;
                    case COMPLETE_CONNECT -> call.isPending() || (call.isDone() && call.status() == 0);
                    default -> true;
                };
    }

    /** Starts the current step if that is due, and says whether it is done. */
    private synchronized boolean advance() {
        if (call.isIdle()) {
            byte[] data = terms().options().privateData();
            Object pointer = data.length == 0 ? (Object) 0L : data;
            byte[] target = NdAddresses.encode(remote);
            if (step == Method.CONNECT) {
                spoiled = queuePair().isCommitted();
            } else if (step != Method.NOTIFY_DISCONNECT) {
                spoiled = true;
                queuePair().commit();
            }
            switch (step) {
                case CONNECT ->
                    call.start(
                            step,
                            subject(),
                            queuePair().handle(),
                            target,
                            target.length,
                            responderDepth(),
                            initiatorDepth(),
                            pointer,
                            data.length);
                case ACCEPT ->
                    call.start(
                            step,
                            subject(),
                            queuePair().handle(),
                            responderDepth(),
                            initiatorDepth(),
                            pointer,
                            data.length);
                default -> call.start(step, subject());
            }
        }
        return call.isDone();
    }

    private synchronized void next(Method method) {
        step = method;
        call.finish();
    }

    @Override
    public void drain(EventSink sink) {
        try {
            while (device.isWatching(this) && advance()) {
                stepDone(call.status(), sink);
            }
        } catch (RdmaException e) {
            // If the peer had given up before the Accept, the provider has not touched the queue pair.
            spoiled &= !(step == Method.ACCEPT
                    && (call.status() == NdStatus.CONNECTION_ABORTED
                            || call.status() == NdStatus.INVALID_DEVICE_STATE));
            if (e.reason() == Reason.DEVICE_REMOVED) {
                throw e;
            }
            sink.failed(this, e);
            device.unwatch(this);
        }
    }

    private void stepDone(int status, EventSink sink) {
        byte[] rejection = step == Method.CONNECT && status == NdStatus.CONNECTION_REFUSED ? rejection() : new byte[0];
        if (Rejections.isRejection(rejection)) {
            sink.rejected(this, rejection);
            device.unwatch(this);
            return;
        }
        NdStatus.INSTANCE.check(status, step, subject());
        switch (step) {
            case CONNECT -> {
                readOffer();
                local = NdAddresses.query(connector, Method.LOCAL_ADDRESS, subject());
                next(Method.COMPLETE_CONNECT);
            }
            case NOTIFY_DISCONNECT -> {
                sink.disconnected(this);
                device.unwatch(this);
            }
            default -> {
                sink.established(this, offer.data, inEffect());
                next(Method.NOTIFY_DISCONNECT);
            }
        }
    }

    /** Returns the private data of a refused connect, which is empty if nobody answered. */
    private byte[] rejection() {
        try {
            return privateData();
        } catch (RdmaException none) {
            return new byte[0];
        }
    }

    @Override
    public void reject(byte[] privateData) {
        byte[] data = Rejections.dataFor(privateData);
        connector.call(Method.REJECT, subject(), data, data.length);
    }

    /** The core has flushed the queue pair already, so nothing waits for this call. */
    @Override
    public void disconnect() {
        device.unwatch(this);
        disconnect.start(Method.DISCONNECT, subject());
    }

    @Override
    public boolean spoiledQueuePair() {
        return spoiled;
    }

    @Override
    public InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    public long handle() {
        return connector.pointer();
    }

    @Override
    public synchronized void destroy() {
        destroyed = true;
        device.unwatch(this);
        connector.release();
    }
}

package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import io.verbs4j.internal.ibverbs.CmEventChannel.Event;
import io.verbs4j.internal.os.BlockingCall;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.lang.ref.Reference;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The handshake of one {@code rdma_cm_id}, on either side. On InfiniBand and RoCE this class moves the queue pair to RTS.
 * On iWARP the driver does, when it hands the TCP connection to the queue pair.
 */
final class CmConnection implements NativeConnection {
    private final CmChannel channel;
    private final IbvContextDevice device;
    private final boolean iwarp;
    private final InetSocketAddress remote;

    /** The peer's request, on the accepting side. */
    private final @Nullable Event request;

    private long id;
    private @Nullable CmTerms terms;
    private @Nullable InetSocketAddress source;
    private QueuePairAttributes inEffect = QueuePairAttributes.empty();
    private boolean spoiled;

    /** An iWARP connect, which in some drivers waits for TCP. */
    private @Nullable BlockingCall connectCall;

    private boolean answered;

    private CmConnection(CmChannel channel, InetSocketAddress remote, @Nullable Event request) {
        this.channel = channel;
        this.remote = remote;
        this.request = request;
        device = channel.device;
        iwarp = device.queries.isIwarp();
    }

    static CmConnection connect(
            CmChannel channel, NativeQueuePair queuePair, InetSocketAddress target, Handshake handshake) {
        CmConnection connection = new CmConnection(channel, target, null);
        connection.terms = new CmTerms((IbvQueuePair) queuePair, handshake);
        connection.source = handshake.options().source().orElseGet(connection::chosenSource);
        if (connection.iwarp) {
            connection.agreeOnIwarp(handshake.port(), handshake.initiatorDepth(), handshake.responderDepth());
        }
        try {
            connection.resolve();
        } catch (RuntimeException | Error e) {
            connection.destroy();
            throw e;
        }
        return connection;
    }

    /** Returns the connection of a request: the same one if the request is reported again. */
    static CmConnection requested(CmChannel channel, Event request) {
        return channel.connections.computeIfAbsent(request.id(), id -> {
            CmConnection connection = new CmConnection(channel, CmEventChannel.remoteAddress(id), request);
            connection.id = id;
            return connection;
        });
    }

    /** The source address decides which GID the connection manager takes. */
    private @Nullable InetSocketAddress chosenSource() {
        GidEntry gid = handshake().tuning().gid();
        if (gid == null || gid.type() == GidEntry.Type.INFINIBAND || gid.type() == GidEntry.Type.IWARP) {
            return null;
        }
        return new InetSocketAddress(gid.gid().toInetAddress(), 0);
    }

    private CmTerms terms() {
        return Objects.requireNonNull(terms);
    }

    private Handshake handshake() {
        return terms().handshake();
    }

    private void call(String call, Object... arguments) {
        channel.ids.calls.settingErrno(call, subject(), arguments);
    }

    private String subject() {
        return SocketAddresses.text(remote) + " from " + device.name;
    }

    private int timeoutMillis() {
        Duration timeout = handshake().options().timeout();
        return timeout.toSeconds() > 60 ? 60_000 : (int) Math.max(1, timeout.toMillis());
    }

    private void resolve() {
        id = channel.ids.newId(RDMA_PS_TCP);
        channel.connections.put(id, this);
        int typeOfService = handshake().options().typeOfService();
        if (typeOfService != 0) {
            call("rdma_set_option", id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, new byte[] {(byte) typeOfService}, 1L);
        }
        channel.ids.resolve(id, source, remote, timeoutMillis(), subject());
    }

    void handle(Event event, EventSink sink) {
        answered |= connectCall != null
                && event.type() > RDMA_CM_EVENT_CONNECT_REQUEST
                && event.type() <= RDMA_CM_EVENT_DEVICE_REMOVAL;
        if (device.abandoned.contains(this)) {
            if (answered) {
                device.abandoned.finish(this);
            }
            return;
        }
        try {
            advance(event, sink);
        } catch (RdmaException e) {
            sink.failed(this, e);
        }
    }

    private void advance(Event event, EventSink sink) {
        switch (event.type()) {
            case RDMA_CM_EVENT_ADDR_RESOLVED -> addressResolved();
            case RDMA_CM_EVENT_ROUTE_RESOLVED -> sendRequest();
            case RDMA_CM_EVENT_CONNECT_RESPONSE -> {
                readyQueuePair();
                call("rdma_establish", id);
                sink.established(this, event.privateData(), inEffect);
            }
            case RDMA_CM_EVENT_ESTABLISHED -> {
                if (iwarp && request == null) {
                    int granted = device.queries.driver().initiatorDepth(event);
                    inEffect = inEffect.with(
                            QueuePairAttribute.INITIATOR_DEPTH,
                            Math.min(handshake().initiatorDepth(), granted));
                }
                spoiled = true;
                sink.established(this, event.privateData(), inEffect);
            }
            case RDMA_CM_EVENT_DISCONNECTED -> sink.disconnected(this);
            case RDMA_CM_EVENT_REJECTED -> {
                if (!CmFailures.isRejection(event, device.queries.driver())) {
                    throw CmFailures.refused(event, subject());
                }
                // Closing the TCP connection fails an iWARP queue pair, perhaps a moment after this event.
                spoiled |= iwarp;
                sink.rejected(this, event.privateData());
            }
            case RDMA_CM_EVENT_ADDR_ERROR,
                    RDMA_CM_EVENT_ROUTE_ERROR,
                    RDMA_CM_EVENT_UNREACHABLE,
                    RDMA_CM_EVENT_CONNECT_ERROR,
                    RDMA_CM_EVENT_DEVICE_REMOVAL -> {
                spoiled |= connectCall != null;
                throw CmFailures.unreachable(event, subject(), iwarp);
            }
            default -> {}
        }
    }

    /** The routing table may choose another device than the queue pair's. Then we start again from our own address. */
    private void addressResolved() {
        int port = handshake().port();
        Optional<String> other = channel.ids.otherRoute(id, device.name, port);
        if (other.isEmpty()) {
            call("rdma_resolve_route", id, timeoutMillis());
            return;
        }
        Optional<InetAddress> own = source != null ? Optional.empty() : device.sourceFor(port, remote.getAddress());
        if (own.isEmpty()) {
            throw CmFailures.otherRoute(subject(), port, other.get(), ", or another source address");
        }
        source = new InetSocketAddress(own.get(), 0);
        destroyNow();
        resolve();
    }

    private void sendRequest() {
        NativeBlock parameters =
                terms().parameters(handshake().initiatorDepth(), handshake().responderDepth());
        if (!iwarp) {
            call("rdma_connect", id, parameters.address());
            Reference.reachabilityFence(parameters);
            return;
        }
        if (connectCall != null) {
            throw new RdmaException(Reason.OUT_OF_RESOURCES, "the JVM had no memory to connect to " + subject());
        }
        long connecting = id;
        SharedLibrary library = channel.ids.calls.library;
        BlockingCall call = new BlockingCall(
                () -> {
                    int result = library.callInt("rdma_connect", connecting, parameters.address());
                    Reference.reachabilityFence(parameters);
                    return result == 0 ? 0 : SharedLibrary.errno();
                },
                device::wake);
        channel.calling.add(this);
        connectCall = call;
        call.start();
    }

    /** Reports an iWARP connect that failed without an event. */
    void checkCall(EventSink sink) {
        BlockingCall call = connectCall;
        if (call == null || !call.isDone()) {
            return;
        }
        int errno = call.errno();
        if (errno != 0) {
            sink.failed(
                    this,
                    errno == Errno.ECONNREFUSED
                            ? CmFailures.nothingListens(subject())
                            : Errno.failure("rdma_connect", subject(), errno));
        }
        channel.calling.remove(this);
    }

    private void agreeOnIwarp(int port, int initiatorDepth, int responderDepth) {
        inEffect = CmTerms.onIwarp(port, device.queryPort(port).mtu(), initiatorDepth, responderDepth);
        handshake().tuning().checkMet(inEffect, subject());
    }

    private void readyQueuePair() {
        Driver driver = device.queries.driver();
        List<CmTerms.Step> steps = terms().steps(channel.ids.calls, driver, id, subject());
        inEffect = CmTerms.after(steps);
        handshake().tuning().checkMet(inEffect, subject());
        spoiled = true;
        for (CmTerms.Step step : steps) {
            terms().queuePair().modify(step.attr(), step.mask(), "to " + step.state());
        }
    }

    @Override
    public Optional<QueuePairAttributes> accept(NativeQueuePair queuePair, Handshake handshake) {
        terms = new CmTerms((IbvQueuePair) queuePair, handshake);
        Event asked = Objects.requireNonNull(request);
        int initiatorDepth = Math.min(handshake.initiatorDepth(), asked.initiatorDepth());
        int responderDepth = device.queries.driver().raisesResponderDepth()
                ? asked.responderDepth()
                : Math.min(handshake.responderDepth(), asked.responderDepth());
        try {
            if (iwarp) {
                agreeOnIwarp(CmEventChannel.port(id), initiatorDepth, responderDepth);
            } else {
                readyQueuePair();
            }
            NativeBlock parameters = terms().parameters(initiatorDepth, responderDepth);
            call("rdma_accept", id, parameters.address());
            Reference.reachabilityFence(parameters);
            spoiled = true;
            return iwarp ? Optional.empty() : Optional.of(inEffect);
        } catch (RdmaException e) {
            // Every argument has been checked, so it is the id's state that is wrong. Its event is still on the way.
            throw e.reason() == Reason.INVALID_ARGUMENT || e.reason() == Reason.REFUSED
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
    public boolean spoiledQueuePair() {
        return spoiled;
    }

    @Override
    public InetSocketAddress localAddress() {
        return CmEventChannel.localAddress(id);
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
        BlockingCall call = connectCall;
        if (call != null) {
            call.cancel();
            channel.calling.remove(this);
            if (call.errno() == 0 && !answered && id != 0) {
                spoiled = true;
                device.abandoned.add(this, terms().queuePair());
                return;
            }
        }
        destroyNow();
    }

    void destroyNow() {
        if (connectCall != null) {
            connectCall.cancel();
        }
        if (id != 0) {
            long gone = id;
            channel.ids.destroyId(gone);
            id = 0;
            channel.connections.remove(gone);
        }
    }
}

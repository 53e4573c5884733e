package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.com.ComDevice;
import io.verbs4j.internal.com.Overlapped;
import io.verbs4j.internal.com.Rejections;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** The handshake of one {@code IWVConnectEndpoint}, on either side. Both sides end it with {@code Accept}. */
final class WvConnection implements NativeConnection, ComDevice.Source {
    private static final int OPTION_ROUTE = 1; // C: WV_EP_OPTION_ROUTE

    private record Terms(WvQueuePair queuePair, Handshake handshake) {}

    private final WvDevice device;
    private final Com endpoint;
    private final InetSocketAddress remote;

    /** Connect, Accept and NotifyDisconnect, one after another. */
    private final Overlapped step;

    private final Overlapped disconnect;
    private InetSocketAddress local;
    private Method stepMethod = Method.CONNECT;
    private WvEndpoints.@Nullable Attributes attributes;
    private @Nullable Terms terms;
    private @Nullable CompletableFuture<byte[]> path;

    private WvConnection(WvDevice device, Com endpoint, InetSocketAddress local, InetSocketAddress remote) {
        this.local = local;
        this.device = device;
        this.endpoint = endpoint;
        this.remote = remote;
        step = endpoint.newCall(device.event);
        disconnect = endpoint.newCall(device.event);
    }

    static WvConnection connect(WvDevice device, WvQueuePair queuePair, InetSocketAddress target, Handshake handshake) {
        InetSocketAddress source = WvEndpoints.source(device, target, handshake);
        return device.provider.create(Method.CREATE_ENDPOINT, device.name).into(endpoint -> {
            WvConnection connection = new WvConnection(device, endpoint, source, target);
            endpoint.call(Method.BIND, connection.subject(), (Object) WvEndpoints.encode(source));
            connection.terms = new Terms(queuePair, handshake);
            connection.findPath(source);
            return connection;
        });
    }

    @SuppressWarnings("FutureReturnValueIgnored") // it only wakes the device's thread
    private void findPath(InetSocketAddress source) {
        path = PathRecords.find(source, remote);
        path.whenComplete((record, failure) -> device.wake());
        device.watch(this);
    }

    static WvConnection requested(
            WvDevice device, Com endpoint, InetSocketAddress local, WvEndpoints.Attributes asked) {
        WvConnection connection = new WvConnection(device, endpoint, local, asked.peer());
        connection.stepMethod = Method.ACCEPT;
        connection.attributes = asked;
        return connection;
    }

    private Terms terms() {
        return Objects.requireNonNull(terms);
    }

    private WvEndpoints.Attributes attributes() {
        return Objects.requireNonNull(attributes);
    }

    private String subject() {
        return SocketAddresses.text(remote) + " from " + device.name;
    }

    private void start(Method method, Object... arguments) {
        stepMethod = method;
        step.start(method, subject(), arguments);
    }

    @Override
    public void drain(EventSink sink) {
        try {
            CompletableFuture<byte[]> found = path;
            if (step.isDone()) {
                stepDone(step.status(), sink);
            } else if (step.isIdle() && found != null && found.isDone()) {
                connectAlong(found);
            } else if (step.isIdle() && stepMethod == Method.ACCEPT) {
                start(
                        Method.ACCEPT,
                        terms().queuePair.handle(),
                        WvEndpoints.parameters(
                                terms().handshake,
                                attributes().responderDepth(),
                                attributes().initiatorDepth()));
            }
        } catch (RdmaException e) {
            sink.failed(this, e);
            device.unwatch(this);
        }
    }

    private void connectAlong(CompletableFuture<byte[]> found) {
        byte[] record;
        try {
            record = found.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RdmaException cause ? cause : e;
        }
        endpoint.call(Method.MODIFY_ENDPOINT, subject(), OPTION_ROUTE, record, (long) record.length);
        start(
                Method.CONNECT,
                terms().queuePair.handle(),
                WvEndpoints.encode(remote),
                WvEndpoints.parameters(terms().handshake, Long.MAX_VALUE, Long.MAX_VALUE));
    }

    private void stepDone(int status, EventSink sink) {
        if (stepMethod == Method.CONNECT && status == WvStatus.REFUSED) {
            byte[] data = WvEndpoints.query(endpoint, subject()).data();
            if (Rejections.isRejection(data)) {
                sink.rejected(this, data);
                device.unwatch(this);
                return;
            }
        }
        WvStatus.INSTANCE.check(status, stepMethod, subject());
        switch (stepMethod) {
            case CONNECT -> {
                attributes = WvEndpoints.query(endpoint, subject());
                local = attributes.local();
                start(Method.ACCEPT, terms().queuePair.handle(), WvEndpoints.noParameters());
            }
            case ACCEPT -> accepted(sink);
            default -> {
                sink.disconnected(this);
                device.unwatch(this);
            }
        }
    }

    /** The connecting side's {@code Accept} does not report a queue pair that it failed to move. */
    private void accepted(EventSink sink) {
        restoreSettings();
        QueuePairAttributes inEffect = terms().queuePair.query();
        QueuePairState state = inEffect.get(QueuePairAttribute.STATE).orElse(QueuePairState.RESET);
        if (state.compareTo(QueuePairState.RTS) < 0) {
            throw new RdmaException(
                    Reason.OTHER, "the connection with " + subject() + " left its queue pair in the state " + state);
        }
        terms().handshake.tuning().checkMet(inEffect, subject());
        sink.established(this, attributes().data(), inEffect);
        if (device.isWatching(this)) {
            start(Method.NOTIFY_DISCONNECT);
        }
    }

    /** The driver's handshake grants the peer every right, and sets the longest RNR timer. */
    private void restoreSettings() {
        WvQueuePair queuePair = terms().queuePair;
        try {
            queuePair.modify(QueuePairAttributes.of(QueuePairState.RTS)
                    .with(QueuePairAttribute.ACCESS, terms().handshake.access())
                    .with(
                            QueuePairAttribute.RNR_TIMER,
                            terms().handshake.tuning().get(QueuePairAttribute.RNR_TIMER)));
        } catch (RdmaException e) {
            // The peer's first message may have failed the queue pair, which then grants nothing.
            if (queuePair.state() != QueuePairState.ERROR) {
                throw e;
            }
        }
    }

    /** The event thread makes the call. */
    @Override
    public Optional<QueuePairAttributes> accept(NativeQueuePair queuePair, Handshake handshake) {
        terms = new Terms((WvQueuePair) queuePair, handshake);
        device.watch(this);
        return Optional.empty();
    }

    @Override
    public void reject(byte[] privateData) {
        byte[] data = Rejections.dataFor(privateData);
        endpoint.call(Method.REJECT, subject(), Arrays.copyOf(data, WvEndpoints.PRIVATE_DATA), (long)
                WvEndpoints.PRIVATE_DATA);
    }

    @Override
    public void disconnect() {
        disconnect.start(Method.DISCONNECT, subject());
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
        return endpoint.pointer();
    }

    @Override
    public void destroy() {
        device.unwatch(this);
        if (path != null) {
            path.cancel(false);
        }
        endpoint.release();
    }
}

package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.internal.spi.Refusals;
import io.verbs4j.model.ConnectionRejectedException;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The handshake of one {@code IWVConnectEndpoint}, on either side. Both sides end it with {@code Accept}. */
final class WvConnection implements NativeConnection, WvDevice.Source {
    private static final int OPTION_ROUTE = 1;

    private record Terms(WvQueuePair queuePair, Handshake handshake) {}

    private final WvDevice device;
    private final Com endpoint;
    private final InetSocketAddress remote;

    /** Connect, Accept and NotifyDisconnect, one after another. */
    private final Overlapped step;

    private final Overlapped farewell;
    private Method stepMethod = Method.CONNECT;
    private WvEndpoints.@Nullable Attributes attributes;
    private @Nullable Terms terms;
    private @Nullable CompletableFuture<byte[]> path;

    private WvConnection(WvDevice device, Com endpoint, InetSocketAddress remote) {
        this.device = device;
        this.endpoint = endpoint;
        this.remote = remote;
        step = new Overlapped(device.event);
        farewell = new Overlapped(device.event);
    }

    static WvConnection connect(WvDevice device, WvQueuePair queuePair, InetSocketAddress target, Handshake handshake) {
        InetSocketAddress source = WvEndpoints.source(device, target, handshake);
        WvConnection connection =
                new WvConnection(device, device.provider.create(Method.CREATE_ENDPOINT, device.name), target);
        try {
            connection.endpoint.call(Method.BIND, connection.subject(), (Object) WvEndpoints.encode(source));
            connection.terms = new Terms(queuePair, handshake);
            connection.findPath(source);
            return connection;
        } catch (RuntimeException | Error e) {
            connection.destroy();
            throw e;
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // it only wakes the device's thread
    private void findPath(InetSocketAddress source) {
        path = PathRecords.find(source, remote);
        path.whenComplete((record, failure) -> device.wake());
        device.sources.add(this);
    }

    static WvConnection requested(WvDevice device, Com endpoint, WvEndpoints.Attributes asked) {
        WvConnection connection = new WvConnection(device, endpoint, asked.peer());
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
        step.start(
                endpoint,
                method,
                subject(),
                Stream.concat(Stream.of(arguments), Stream.of(step.address())).toArray());
    }

    @Override
    public void drain(EventSink sink) {
        try {
            CompletableFuture<byte[]> found = path;
            if (found != null && found.isDone()) {
                path = null;
                connectAlong(found);
            } else if (step.isDone()) {
                stepDone(step.finish(), sink);
            }
        } catch (RdmaException e) {
            sink.failed(this, e);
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
            // One code serves a rejection and an absent listener, but only a rejection has data.
            byte[] data = WvEndpoints.query(endpoint, subject()).data();
            if (!Arrays.equals(data, new byte[data.length])) {
                sink.rejected(this, data);
                return;
            }
        }
        WvStatus.check(status, stepMethod.toString(), subject());
        switch (stepMethod) {
            case CONNECT -> {
                attributes = WvEndpoints.query(endpoint, subject());
                start(Method.ACCEPT, terms().queuePair.handle(), WvEndpoints.noParameters());
            }
            case ACCEPT -> accepted(sink);
            default -> sink.disconnected(this);
        }
    }

    /** The connecting side's {@code Accept} does not report a queue pair that it failed to move. */
    private void accepted(EventSink sink) {
        QueuePairAttributes inEffect = terms().queuePair.query();
        QueuePairState state = inEffect.get(QueuePairAttribute.STATE).orElse(QueuePairState.RESET);
        if (state.compareTo(QueuePairState.RTS) < 0) {
            throw new RdmaException(
                    Reason.OTHER, "the connection with " + subject() + " left its queue pair in the state " + state);
        }
        terms().handshake.tuning().checkMet(inEffect, subject());
        sink.established(this, attributes().data(), inEffect);
        if (device.sources.contains(this)) {
            start(Method.NOTIFY_DISCONNECT);
        }
    }

    @Override
    public Optional<QueuePairAttributes> accept(NativeQueuePair queuePair, Handshake handshake) {
        terms = new Terms((WvQueuePair) queuePair, handshake);
        start(
                Method.ACCEPT,
                queuePair.handle(),
                WvEndpoints.parameters(
                        handshake, attributes().responderDepth(), attributes().initiatorDepth()));
        device.sources.add(this);
        return Optional.empty();
    }

    @Override
    public void reject(byte[] privateData) {
        // The peer would take a rejection of only zeros for an absent listener.
        byte[] data = Arrays.equals(privateData, new byte[privateData.length])
                ? Refusals.note(ConnectionRejectedException.Kind.APPLICATION)
                : privateData;
        endpoint.call(Method.REJECT, subject(), Arrays.copyOf(data, WvEndpoints.PRIVATE_DATA), (long)
                WvEndpoints.PRIVATE_DATA);
    }

    @Override
    public void disconnect() {
        farewell.start(endpoint, Method.DISCONNECT, subject(), farewell.address());
    }

    @Override
    public InetSocketAddress localAddress() {
        return attributes().local();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    public long handle() {
        return endpoint.pointer;
    }

    @Override
    public void destroy() {
        Overlapped.cancel(endpoint, List.of(step, farewell));
        device.sources.remove(this);
        if (path != null) {
            path.cancel(false);
        }
        endpoint.release();
    }
}

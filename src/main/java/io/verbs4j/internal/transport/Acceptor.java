package io.verbs4j.internal.transport;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.Rdma;
import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.base.Log;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.RdmaException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.nio.channels.ClosedChannelException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;

/** Listens, checks each hello against the limits, and keeps the links that are ready until they are taken. Thread-safe. */
public final class Acceptor {
    private static final int BACKLOG = 1024;

    private final Listener listener;
    private final List<Adapter> adapters;
    private final Hello.Content content;
    private final Settings settings;

    /** The links that have not ended, from the request on, and those that nobody has taken. */
    private final AtomicInteger connections = new AtomicInteger();

    /** The monitor guards these three. */
    private final ArrayDeque<Link> ready = new ArrayDeque<>();

    private final ArrayDeque<CompletableFuture<Link>> takers = new ArrayDeque<>();
    private boolean closed;

    private Acceptor(Listener listener, List<Adapter> adapters, Hello.Content content, Settings settings) {
        this.listener = listener;
        this.adapters = adapters;
        this.content = content;
        this.settings = settings;
    }

    /** It makes control calls, so it may block. */
    public static Acceptor bind(InetSocketAddress address, Hello.Content content, Settings settings)
            throws IOException {
        if (address.isUnresolved()) {
            throw new UnknownHostException(address.getHostString());
        }
        List<Adapter> adapters = new ArrayList<>();
        try {
            ProtectionDomain given = settings.domain();
            if (given != null) {
                adapters.add(new Adapter(given, settings.poolBytes(), false));
            } else {
                List<String> names = devicesWith(address.getAddress());
                for (String name : names) {
                    adapters.add(
                            Adapter.owning(Rdma.open(name), Math.max(1 << 20, settings.poolBytes() / names.size())));
                }
            }
            List<Device> devices =
                    adapters.stream().map(each -> each.domain.device()).toList();
            Acceptor acceptor = new Acceptor(Rdma.listen(address, BACKLOG, devices), adapters, content, settings);
            acceptor.awaitRequest();
            return acceptor;
        } catch (RuntimeException e) {
            adapters.forEach(Adapter::release);
            if (e instanceof RdmaException refusal) {
                throw Failures.ofBind(refusal);
            }
            throw e;
        }
    }

    /**
     * Finds the devices by a trial listener. That one cannot be kept: it owns its devices, so its close would end the
     * connections that it had accepted.
     */
    private static List<String> devicesWith(InetAddress address) {
        try (Listener trial = Rdma.listen(new InetSocketAddress(address, 0))) {
            return trial.devices().stream().map(Device::name).toList();
        }
    }

    public InetSocketAddress localAddress() {
        return listener.localAddress();
    }

    public int connections() {
        return connections.get();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // it handles both outcomes
    private void awaitRequest() {
        listener.nextRequestAsync()
                .whenCompleteAsync(
                        (request, failure) -> {
                            if (failure != null) {
                                close();
                                return;
                            }
                            try {
                                answer(request);
                            } finally {
                                awaitRequest();
                            }
                        },
                        CallbackThreads::execute);
    }

    private void answer(ConnectionRequest request) {
        try {
            Hello peer = Hello.parse(request.privateData(), content);
            if (connections.get() >= settings.maxConnections()) {
                reject(request, "at its limit of " + settings.maxConnections() + " connections");
                return;
            }
            for (Adapter adapter : adapters) {
                if (adapter.domain.device() == request.device() && adapter.retain()) {
                    accept(request, peer, new Link(adapter, settings));
                }
            }
        } catch (ProtocolException e) {
            reject(request, String.valueOf(e.getMessage()));
        } catch (RdmaException | IllegalStateException e) {
            Log.warning("cannot serve " + request, e);
            reject(request, "the server is short of resources");
        } finally {
            request.close();
        }
    }

    private static void reject(ConnectionRequest request, String reason) {
        byte[] text = reason.getBytes(StandardCharsets.US_ASCII);
        request.reject(Arrays.copyOf(text, Math.min(text.length, ConnectOptions.maxPrivateData())));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // it handles both outcomes
    private void accept(ConnectionRequest request, Hello peer, Link link) {
        ConnectOptions options = ConnectOptions.defaults()
                .withTimeout(settings.handshakeTimeout())
                .withPrivateData(Hello.of(content, settings).toBytes());
        CompletableFuture<Connection> attempt;
        try {
            attempt = request.acceptAsync(link.resources().queuePair, options);
        } catch (RuntimeException e) {
            link.resources().abandon();
            throw e;
        }
        connections.incrementAndGet();
        attempt.whenCompleteAsync(
                (connection, failure) -> {
                    if (failure == null) {
                        link.start(connection, peer, false);
                        link.resources().released().thenRun(() -> forgetIfEmpty(link));
                        offer(link);
                    } else {
                        link.resources().abandon();
                        connections.decrementAndGet();
                    }
                },
                CallbackThreads::execute);
    }

    /** Drops a link that broke before anybody took it, unless it has data or a protocol error to report. */
    private void forgetIfEmpty(Link link) {
        boolean empty;
        link.lock.lock();
        try {
            empty = link.inbound.head() == null && link.failure() instanceof SocketException;
        } finally {
            link.lock.unlock();
        }
        synchronized (this) {
            if (!empty || !ready.remove(link)) {
                return;
            }
        }
        dispose(link);
    }

    private void dispose(Link link) {
        handedOut(link);
        Connector.cutOff(link);
    }

    /** From now on the link counts against the limit only until it ends. */
    @SuppressWarnings("FutureReturnValueIgnored") // it cannot fail
    private void handedOut(Link link) {
        link.resources().released().thenRun(connections::decrementAndGet);
    }

    private void offer(Link link) {
        while (true) {
            CompletableFuture<Link> taker;
            synchronized (this) {
                taker = takers.poll();
                if (taker == null && !closed) {
                    ready.add(link);
                    return;
                }
            }
            if (taker == null) {
                dispose(link);
                return;
            }
            if (taker.complete(link)) {
                handedOut(link);
                return;
            }
        }
    }

    /** Returns the next link, or fails with {@link ClosedChannelException}. Cancelling it leaves the link to the next caller. */
    public synchronized CompletableFuture<Link> next() {
        if (closed) {
            return CompletableFuture.failedFuture(new ClosedChannelException());
        }
        Link link = ready.poll();
        if (link != null) {
            handedOut(link);
            return CompletableFuture.completedFuture(link);
        }
        takers.removeIf(CompletableFuture::isDone);
        CompletableFuture<Link> taker = new CompletableFuture<>();
        takers.add(taker);
        return taker;
    }

    /** Stops listening, and closes the links that nobody has taken. It may block. */
    public void close() {
        List<Link> untaken;
        List<CompletableFuture<Link>> waiting;
        synchronized (this) {
            if (closed) {
                return;
            }
            closed = true;
            untaken = List.copyOf(ready);
            waiting = List.copyOf(takers);
            ready.clear();
            takers.clear();
        }
        LinkResources.closeQuietly(listener);
        untaken.forEach(this::dispose);
        adapters.forEach(Adapter::release);
        waiting.forEach(taker -> taker.completeExceptionally(new ClosedChannelException()));
    }
}

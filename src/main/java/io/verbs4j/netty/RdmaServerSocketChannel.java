package io.verbs4j.netty;

import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.ServerSocketChannelConfig;
import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.transport.Acceptor;
import io.verbs4j.internal.transport.Connector;
import io.verbs4j.internal.transport.Hello;
import io.verbs4j.internal.transport.Link;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.ClosedChannelException;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/** Accepts {@link RdmaSocketChannel}s, on the device that has its address, or on every device for a wildcard. */
@SuppressWarnings({"exports", "FutureReturnValueIgnored"}) // see module-info
public final class RdmaServerSocketChannel extends RdmaChannel implements ServerSocketChannel {
    private static final ChannelMetadata METADATA = new ChannelMetadata(false, 16);

    private final RdmaServerConfig config = new RdmaServerConfig(this, () -> this.readPending = false);
    private volatile @Nullable Acceptor acceptor;
    private volatile @Nullable CompletableFuture<Link> next;

    /** Links that cannot send yet. They are held back, so that a new channel can write at once, as a socket can. */
    private final Queue<Link> arriving = new ConcurrentLinkedQueue<>();

    private volatile boolean open = true;
    private volatile boolean readPending;

    /** The bind that is under way or has succeeded. */
    private volatile @Nullable CompletableFuture<Acceptor> binding;

    private @Nullable CompletableFuture<Void> closing;

    /** Made on first use, since the constructor of the superclass asks for it. */
    private @Nullable Unsafe offLoop;

    /** Creates a channel, which opens no device until it is bound. */
    public RdmaServerSocketChannel() {
        super(null);
    }

    @Override
    public ServerSocketChannelConfig config() {
        return config;
    }

    @Override
    public ChannelMetadata metadata() {
        return METADATA;
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public boolean isActive() {
        return open && acceptor != null;
    }

    @Override
    public InetSocketAddress localAddress() {
        return (InetSocketAddress) super.localAddress();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return (InetSocketAddress) super.remoteAddress();
    }

    @Override
    protected @Nullable SocketAddress localAddress0() {
        Acceptor bound = acceptor;
        return bound == null ? null : bound.localAddress();
    }

    @Override
    protected @Nullable SocketAddress remoteAddress0() {
        return null;
    }

    @Override
    protected void doBind(SocketAddress address) {
        acceptor = Objects.requireNonNull(binding).join();
    }

    @Override
    protected void doBeginRead() {
        readPending = true;
        schedule();
    }

    @Override
    void process() {
        Acceptor bound = acceptor;
        if (bound == null || !readPending || closing != null) {
            return;
        }
        CompletableFuture<Link> coming = next;
        if (coming != null && coming.isCompletedExceptionally()) {
            closeNow();
            return;
        }
        if (coming != null && coming.isDone()) {
            Link link = coming.join();
            link.setOwner(this::schedule);
            arriving.add(link);
            coming = null;
        }
        if (coming == null) {
            coming = bound.next();
            next = coming;
            coming.whenComplete((link, failure) -> schedule());
        }
        for (Link link : arriving) {
            if (isGreeted(link)) {
                arriving.remove(link);
                readPending = false;
                pipeline().fireChannelRead(new RdmaSocketChannel(this, link));
                pipeline().fireChannelReadComplete();
                return;
            }
        }
    }

    /** A link that has ended counts too, so that its channel reports why. */
    private static boolean isGreeted(Link link) {
        link.lock.lock();
        try {
            link.poll();
            if (link.isGreeted() || link.hasEnded()) {
                return true;
            }
            link.watch();
            return false;
        } finally {
            link.lock.unlock();
        }
    }

    @Override
    protected void doClose() {
        open = false;
        CompletableFuture<Acceptor> bound = binding;
        if (bound != null) {
            bound.thenAccept(Acceptor::close);
        }
        CompletableFuture<Link> coming = next;
        next = null;
        arriving.forEach(Connector::cutOff);
        arriving.clear();
        if (coming != null && !coming.cancel(false) && !coming.isCompletedExceptionally()) {
            Connector.cutOff(coming.join());
        }
    }

    @Override
    protected void doDisconnect() {
        throw new UnsupportedOperationException();
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer buffer) {
        throw new UnsupportedOperationException();
    }

    @Override
    protected Object filterOutboundMessage(Object message) {
        throw new UnsupportedOperationException("a server channel cannot write");
    }

    @Override
    public Unsafe unsafe() {
        if (offLoop == null) {
            offLoop = new OffLoopUnsafe(super.unsafe());
        }
        return offLoop;
    }

    /** Opening and closing a device can block, so they happen on another thread, before Netty's own bind and close. */
    private final class OffLoopUnsafe extends ForwardingUnsafe {
        OffLoopUnsafe(Unsafe inner) {
            super(inner);
        }

        @Override
        public void bind(SocketAddress address, ChannelPromise promise) {
            if (!open || binding != null) {
                promise.tryFailure(open ? new AlreadyBoundException() : new ClosedChannelException());
            } else if (promise.setUncancellable()) {
                CompletableFuture<Acceptor> attempt = new CompletableFuture<>();
                CallbackThreads.execute(() -> {
                    try {
                        attempt.complete(Acceptor.bind(inet(address), Hello.Content.BYTES, config.settings()));
                    } catch (IOException | RuntimeException | Error e) {
                        attempt.completeExceptionally(e);
                    }
                });
                binding = attempt;
                attempt.whenComplete((bound, failure) -> onLoop(promise, () -> {
                    if (failure == null) {
                        super.bind(address, promise);
                    } else {
                        binding = null;
                        promise.tryFailure(failure);
                    }
                }));
            }
        }

        /** A loop that is shutting down may take no more tasks, so it closes the listener itself. */
        @Override
        public void close(ChannelPromise promise) {
            CompletableFuture<Acceptor> bound = binding;
            if (bound == null || closeFuture().isDone() || eventLoop().isShuttingDown()) {
                super.close(promise);
            } else if (promise.setUncancellable()) {
                closing = closing != null ? closing : bound.thenAcceptAsync(Acceptor::close, CallbackThreads::execute);
                closing.whenComplete((done, failure) -> onLoop(promise, () -> super.close(promise)));
            }
        }

        private void onLoop(ChannelPromise promise, Runnable step) {
            try {
                eventLoop().execute(step);
            } catch (RejectedExecutionException loopHasShutDown) {
                promise.tryFailure(loopHasShutDown);
            }
        }
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new AbstractUnsafe() {
            @Override
            public void connect(SocketAddress remote, SocketAddress local, ChannelPromise promise) {
                safeSetFailure(promise, new UnsupportedOperationException("a server channel cannot connect"));
            }
        };
    }
}

package io.verbs4j.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.FileRegion;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import io.verbs4j.Rdma;
import io.verbs4j.internal.transport.Link;
import io.verbs4j.model.RdmaException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.AlreadyConnectedException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import java.nio.channels.NotYetConnectedException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A socket channel over RDMA, for Netty 4.1 and 4.2, on any event loop. Its peer is a {@link RdmaServerSocketChannel}, and the
 * address picks the device. It never falls back to TCP; see {@link #isAvailable()}.
 */
// For "exports" see module-info. Netty 4.1 lacks what replaces the deprecated calls, and a promise returns itself.
@SuppressWarnings({"exports", "deprecation", "FutureReturnValueIgnored"})
public final class RdmaSocketChannel extends RdmaChannel implements SocketChannel {
    private static final ChannelMetadata METADATA = new ChannelMetadata(false, 16);

    private final LinkReader reader = new LinkReader(this);
    private final RdmaSocketConfig config = new RdmaSocketConfig(this, () -> reader.pending = false);
    private volatile @Nullable Link link;
    private volatile @Nullable InetSocketAddress source;
    private volatile boolean open = true;
    private volatile boolean outputShutDown;
    private @Nullable LinkWriter writer;
    private @Nullable ChannelPromise connecting;

    /** What must still be sent before the output is shut down. */
    private @Nullable ByteBuffer unsent;

    /** Whether flushed messages wait for the link. */
    private boolean writeWaiting;

    /** Whether there is work that a poll would not show. */
    private boolean turnDue;

    private boolean processing;

    /** Creates a channel, which opens no device until it connects. */
    public RdmaSocketChannel() {
        super(null);
    }

    RdmaSocketChannel(RdmaServerSocketChannel parent, Link accepted) {
        super(parent);
        config.setOption(RdmaChannelOption.PEER_TIMEOUT, parent.config().getOption(RdmaChannelOption.PEER_TIMEOUT));
        adopt(accepted);
    }

    /** Says whether {@link Rdma#open()} finds a device. It opens one to find out, so do not call it on an event loop. */
    public static boolean isAvailable() {
        try {
            Rdma.open().close();
            return true;
        } catch (RdmaException none) {
            return false;
        }
    }

    private void adopt(Link made) {
        writer = new LinkWriter(made);
        link = made;
        made.setOwner(this::schedule);
    }

    @Override
    void process() {
        turn(true);
    }

    @Override
    boolean poll() {
        return turn(false);
    }

    private boolean turn(boolean always) {
        Link current = link;
        if (current == null) {
            return false;
        }
        boolean readable;
        current.lock.lock();
        try {
            if (!(current.poll() && !current.hasEnded()) && !always && !turnDue) {
                return false;
            }
            readable = reader.isReady(current);
        } finally {
            current.lock.unlock();
        }
        processing = true;
        try {
            if (readable) {
                reader.read(current, config);
            }
            if (open) {
                resumeWriting(current);
            }
        } finally {
            processing = false;
            if (open) {
                awaitMore(current);
            }
        }
        return true;
    }

    private void resumeWriting(Link current) {
        Objects.requireNonNull(writer).releaseCompleted();
        if (unsent != null && Closing.send(current, unsent)) {
            unsent = null;
        }
        if (writeWaiting) {
            writeWaiting = false;
            ((LinkUnsafe) unsafe()).flush0();
        }
    }

    private void awaitMore(Link current) {
        boolean polled = isPolled();
        current.lock.lock();
        try {
            if (reader.shutDown) {
                current.discardInput();
            } else if (!reader.pending) {
                current.absorb();
            }
            turnDue = reader.isReady(current);
            if (!polled && !turnDue) {
                current.watch();
            }
        } finally {
            current.lock.unlock();
        }
        if (turnDue && !polled) {
            schedule();
        }
    }

    @Override
    protected void doBeginRead() {
        reader.pending = true;
        if (!processing) {
            schedule();
        }
    }

    @Override
    protected Object filterOutboundMessage(Object message) {
        if (message instanceof ByteBuf || message instanceof FileRegion) {
            return message;
        }
        throw new UnsupportedOperationException(
                "cannot write a " + message.getClass().getName() + ", only a ByteBuf or a FileRegion");
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer messages) throws Exception {
        Link current = Objects.requireNonNull(link);
        keepPolling();
        if (!processing) {
            // The loop may not have looked for long, and a write to a peer that has gone must fail.
            current.lock.lock();
            try {
                turnDue |= current.poll();
            } finally {
                current.lock.unlock();
            }
        }
        writeWaiting = !Objects.requireNonNull(writer).write(messages);
        if (writeWaiting) {
            current.lock.lock();
            try {
                // A failed write closes the channel, so what the peer sent before its close is read first.
                if (current.hasEnded() && !(config.isAutoClose() && reader.pending && current.inbound.head() != null)) {
                    throw current.whyNotWritable();
                }
            } finally {
                current.lock.unlock();
            }
        }
    }

    @Override
    protected void doBind(SocketAddress address) {
        source = inet(address);
    }

    @Override
    protected void doDisconnect() {
        doClose();
    }

    @Override
    protected void doClose() {
        if (!open) {
            return;
        }
        open = false;
        if (connecting != null) {
            connecting.tryFailure(new ClosedChannelException());
        }
        Link current = link;
        if (current == null) {
            return;
        }
        LinkWriter output = Objects.requireNonNull(writer);
        ByteBuffer last = null;
        try {
            if (config.getSoLinger() != 0) {
                last = unsent != null ? unsent : takeUnsent(current);
            }
        } finally {
            unsent = null;
            output.close();
            Closing.start(current, last, config.settings().peerTimeout());
        }
        output.completeTaken();
    }

    private ByteBuffer takeUnsent(Link current) {
        boolean writable;
        current.lock.lock();
        try {
            writable = current.isWritable();
        } finally {
            current.lock.unlock();
        }
        return writable
                ? Objects.requireNonNull(writer).takeUnsent(config.getSendBufferSize())
                : ByteBuffer.allocate(0);
    }

    @Override
    protected void doShutdownOutput() {
        Link current = connected();
        outputShutDown = true;
        ByteBuffer last = ByteBuffer.allocate(0);
        try {
            last = takeUnsent(current);
        } finally {
            unsent = Closing.send(current, last) ? null : last;
        }
        Objects.requireNonNull(writer).completeTaken();
    }

    private Link connected() {
        Link current = link;
        if (current == null) {
            throw new NotYetConnectedException();
        }
        return current;
    }

    @Override
    public ChannelFuture shutdownOutput() {
        return shutdownOutput(newPromise());
    }

    @Override
    public ChannelFuture shutdownOutput(ChannelPromise promise) {
        if (open && link == null) {
            promise.setFailure(new NotYetConnectedException());
        } else if (eventLoop().inEventLoop()) {
            ((LinkUnsafe) unsafe()).shutdownOutput(promise);
        } else {
            eventLoop().execute(() -> shutdownOutput(promise));
        }
        return promise;
    }

    @Override
    public ChannelFuture shutdownInput() {
        return shutdownInput(newPromise());
    }

    @Override
    public ChannelFuture shutdownInput(ChannelPromise promise) {
        if (!isActive()) {
            return promise.setFailure(open ? new NotYetConnectedException() : new ClosedChannelException());
        }
        reader.shutDown = true;
        schedule();
        return promise.setSuccess();
    }

    @Override
    public ChannelFuture shutdown() {
        return shutdown(newPromise());
    }

    @Override
    public ChannelFuture shutdown(ChannelPromise promise) {
        shutdownOutput().addListener(output -> {
            if (output.isSuccess() || (outputShutDown && open)) {
                shutdownInput(promise);
            } else {
                promise.setFailure(output.cause());
            }
        });
        return promise;
    }

    @Override
    public boolean isInputShutdown() {
        return reader.shutDown || !isActive();
    }

    @Override
    public boolean isOutputShutdown() {
        return outputShutDown || !isActive();
    }

    @Override
    public boolean isShutdown() {
        return isInputShutdown() && isOutputShutdown();
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public boolean isActive() {
        return open && link != null;
    }

    @Override
    public SocketChannelConfig config() {
        return config;
    }

    @Override
    public ChannelMetadata metadata() {
        return METADATA;
    }

    @Override
    public ServerSocketChannel parent() {
        return (ServerSocketChannel) super.parent();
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
        Link current = link;
        return current == null ? source : current.resources().localAddress();
    }

    @Override
    protected @Nullable SocketAddress remoteAddress0() {
        Link current = link;
        return current == null ? null : current.resources().remoteAddress();
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new LinkUnsafe();
    }

    private final class LinkUnsafe extends AbstractUnsafe {
        @Override
        protected void flush0() {
            if (!writeWaiting || !Objects.requireNonNull(writer).isFull()) {
                super.flush0();
            }
        }

        @Override
        public void connect(SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
            if (promise.isDone() || !ensureOpen(promise)) {
                return;
            }
            try {
                if (link != null || connecting != null) {
                    throw link != null ? new AlreadyConnectedException() : new ConnectionPendingException();
                }
                new ConnectAttempt(
                                RdmaSocketChannel.this,
                                config,
                                inet(remote),
                                promise,
                                made -> connectionMade(made, promise))
                        .start(local == null ? source : inet(local));
                connecting = promise;
                promise.addListener(done -> {
                    connecting = null;
                    if (!done.isSuccess()) {
                        closeNow();
                    }
                });
            } catch (RuntimeException e) {
                promise.tryFailure(e);
            }
        }

        private void connectionMade(Link made, ChannelPromise promise) {
            adopt(made);
            invalidateLocalAddress();
            promise.trySuccess();
            pipeline().fireChannelActive();
            schedule();
        }
    }
}

package io.verbs4j.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.verbs4j.internal.transport.Chunk;
import io.verbs4j.internal.transport.Link;
import java.io.IOException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Passes what a link has received to a channel's pipeline. A long frame is lent as it is. The rest is copied into the channel's
 * allocator, as is everything once the link's limit of loans is reached, so a handler that keeps buffers holds up nothing.
 * Handlers never run under the link's lock. For the event loop only.
 */
@SuppressWarnings("deprecation") // Netty's own channels use this handle too
final class LinkReader {
    private static final int LEAST_LENT = 16 << 10;

    private final RdmaSocketChannel channel;

    /** Whether the pipeline has asked for data. */
    volatile boolean pending;

    volatile boolean shutDown;
    private boolean endReported;

    /** How many bytes the link showed at the last look. */
    private int available;

    LinkReader(RdmaSocketChannel channel) {
        this.channel = channel;
    }

    /** Says whether {@link #read} has something to do. The caller holds the link's lock. */
    boolean isReady(Link link) {
        look(link);
        // As with epoll, an end that has no bytes before it is reported unasked.
        return !endReported && ((available > 0 || shutDown) ? pending : (link.hasPeerEnded() || link.hasEnded()));
    }

    private void look(Link link) {
        ByteBuffer head = link.inbound.head();
        available = head == null ? 0 : head.remaining();
    }

    /** Follows an {@link #isReady} that said yes. */
    void read(Link link, RdmaSocketConfig config) {
        ChannelPipeline pipeline = channel.pipeline();
        RecvByteBufAllocator.Handle handle = channel.unsafe().recvBufAllocHandle();
        handle.reset(config);
        if (available == 0 || shutDown) {
            pipeline.fireChannelReadComplete();
            end(link);
            return;
        }
        channel.keepPolling();
        Throwable failure = null;
        try {
            boolean more;
            do {
                ByteBuf lent = available >= LEAST_LENT && config.allowsLoans() ? borrow(link, handle) : null;
                ByteBuf buffer = lent != null ? lent : copy(link, handle);
                handle.incMessagesRead(1);
                pending = false;
                pipeline.fireChannelRead(buffer);
                more = handle.continueReading();
            } while (more && available > 0 && !shutDown && channel.isOpen());
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            failure = e;
        }
        handle.readComplete();
        pipeline.fireChannelReadComplete();
        if (failure != null) {
            pipeline.fireExceptionCaught(failure);
            channel.closeNow();
        }
    }

    private @Nullable ByteBuf borrow(Link link, RecvByteBufAllocator.Handle handle) throws IOException {
        ByteBuf slice;
        link.lock.lock();
        try {
            ByteBuffer head = link.inbound.head();
            Chunk chunk = head == null ? null : link.inbound.borrow();
            if (head == null || chunk == null) {
                return null;
            }
            int from = head.position();
            int to = head.limit();
            link.consumed(head.position(to));
            slice = new ReceivedByteBuf(channel.alloc(), link, chunk, to).slice(from, to - from);
            look(link);
        } finally {
            link.lock.unlock();
        }
        handle.attemptedBytesRead(slice.readableBytes());
        handle.lastBytesRead(slice.readableBytes());
        return RegisteredByteBufAllocator.watchedForLeaks(slice);
    }

    private ByteBuf copy(Link link, RecvByteBufAllocator.Handle handle) throws IOException {
        ByteBuf buffer = handle.allocate(channel.alloc());
        try {
            int room = buffer.writableBytes();
            handle.attemptedBytesRead(room);
            fill(link, buffer);
            handle.lastBytesRead(room - buffer.writableBytes());
            return buffer;
        } catch (IOException | RuntimeException | Error e) {
            buffer.release();
            throw e;
        }
    }

    private void fill(Link link, ByteBuf buffer) throws IOException {
        link.lock.lock();
        try {
            for (ByteBuffer head; buffer.isWritable() && (head = link.inbound.head()) != null; ) {
                int limit = head.limit();
                try {
                    buffer.writeBytes(head.limit(head.position() + Math.min(head.remaining(), buffer.writableBytes())));
                } finally {
                    head.limit(limit);
                }
                link.consumed(head);
            }
            look(link);
        } finally {
            link.lock.unlock();
        }
    }

    private void end(Link link) {
        endReported = true;
        IOException failure;
        link.lock.lock();
        try {
            failure = shutDown || link.hasPeerEnded() ? null : link.whyNotWritable();
        } finally {
            link.lock.unlock();
        }
        if (failure != null) {
            channel.pipeline().fireExceptionCaught(asReset(failure));
        }
        if (shutDown) {
            channel.pipeline().fireUserEventTriggered(ChannelInputShutdownReadComplete.INSTANCE);
        } else if (channel.config().isAllowHalfClosure()) {
            shutDown = true;
            channel.pipeline().fireUserEventTriggered(ChannelInputShutdownEvent.INSTANCE);
            channel.pipeline().fireUserEventTriggered(ChannelInputShutdownReadComplete.INSTANCE);
        } else {
            channel.closeNow();
        }
    }

    /** Frameworks know a broken connection by these words. */
    private static IOException asReset(IOException failure) {
        if (!(failure instanceof SocketException)) {
            return failure;
        }
        IOException reset = new SocketException("Connection reset: " + failure.getMessage());
        reset.initCause(failure.getCause());
        return reset;
    }
}

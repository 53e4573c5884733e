package io.verbs4j.cli.measure;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.ManualIoEventLoop;
import io.netty.channel.WriteBufferWaterMark;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.netty.RdmaChannelOption;
import io.verbs4j.netty.RdmaIoHandler;
import io.verbs4j.netty.RdmaServerSocketChannel;
import io.verbs4j.netty.RdmaSocketChannel;
import io.verbs4j.netty.RegisteredByteBufAllocator;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A ping-pong or a stream through a {@link RdmaSocketChannel}, on a polling event loop that the measuring thread runs. A stream
 * goes in batches, each behind a byte that counts its messages. An empty batch ends it, and a byte answers that. The channel
 * cannot carry an empty message, so one byte stands for it.
 */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write reaches the handler
final class NettyLoop implements LayerLoop {
    private static final int BATCH = 64;
    private static final int SOURCE_BYTES = 1 << 20;
    private static final int FLUSH_BYTES = 32 << 10;
    private static final long STEP_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final TestEnd end;
    private final ProtectionDomain domain;
    private final Duration timeout;
    private final ManualIoEventLoop loop;
    private final @Nullable Channel server;
    private final ArrayDeque<ByteBuf> arrived = new ArrayDeque<>();
    private final RoundTrips roundTrips = new RoundTrips();
    private @Nullable Channel channel;
    private @Nullable String failure;
    private @Nullable RegisteredBuffer buffer;
    private @Nullable Payload payload;

    /** What unverified messages are cut from. It is registered, so long ones go without a copy. */
    private @Nullable ByteBuf source;

    private long unflushed;

    private final class Receiver extends ChannelInboundHandlerAdapter {
        @Override
        public void channelActive(ChannelHandlerContext context) {
            channel = context.channel();
            context.channel().config().setWriteBufferWaterMark(new WriteBufferWaterMark(1 << 20, 2 << 20));
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            arrived.add((ByteBuf) message);
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            failure = failure != null ? failure : "the peer closed its connection during the test";
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            failure = failure != null ? failure : String.valueOf(cause.getMessage());
        }
    }

    NettyLoop(TestEnd end, @Nullable InetAddress listenAt, Duration timeout) {
        this.end = end;
        this.timeout = timeout;
        domain = end.queuePairs().get(0).domain();
        Duration spin = end.settings.events() ? Duration.ZERO : Duration.ofMillis(10);
        loop = new ManualIoEventLoop(Thread.currentThread(), RdmaIoHandler.newFactory(spin));
        server = listenAt == null
                ? null
                : await(new ServerBootstrap()
                        .group(loop)
                        .channel(RdmaServerSocketChannel.class)
                        .option(RdmaChannelOption.DOMAIN, domain)
                        .option(RdmaChannelOption.MAX_CONNECTIONS, 1)
                        .childHandler(new Receiver())
                        .bind(listenAt, 0));
    }

    private Channel await(ChannelFuture future) {
        while (!future.isDone()) {
            step();
        }
        if (!future.isSuccess()) {
            throw fail(String.valueOf(future.cause().getMessage()));
        }
        return future.channel();
    }

    /** Runs the event loop until something has happened. */
    private void step() {
        if (failure != null) {
            throw fail(failure);
        }
        if (loop.run(STEP_NANOS) == 0) {
            end.alarm.check();
        }
    }

    private RuntimeException fail(String why) {
        return end.alarm.raise(new CommandFailure(why));
    }

    @Override
    public @Nullable InetSocketAddress address() {
        return server == null ? null : (InetSocketAddress) server.localAddress();
    }

    @Override
    public void connect(@Nullable InetSocketAddress partner) {
        if (partner != null) {
            await(new Bootstrap()
                    .group(loop)
                    .channel(RdmaSocketChannel.class)
                    .option(RdmaChannelOption.DOMAIN, domain)
                    .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, (int) Math.min(timeout.toMillis(), Integer.MAX_VALUE))
                    .handler(new Receiver())
                    .connect(partner));
        }
        for (long start = System.nanoTime(); channel == null; step()) {
            if (System.nanoTime() - start > timeout.toNanos()) {
                throw fail("the peer's channel did not connect in " + timeout.toMillis() + " ms");
            }
        }
    }

    @Override
    public void prepare(Round round) {
        roundTrips.reset();
        if (buffer == null) {
            buffer = end.buffer();
            payload = new Payload(buffer);
            int length = Math.min(SOURCE_BYTES, Math.max(1, end.settings.largestSize()));
            source = new RegisteredByteBufAllocator(
                            domain.bufferPool(4 * SOURCE_BYTES).build())
                    .buffer(length)
                    .writeZero(length);
        }
    }

    @Override
    public Timing run(Round round) {
        Channel peer = Objects.requireNonNull(channel);
        end.watchdog.setRunning(true);
        try {
            Timing timing = end.settings.traffic() == Traffic.PINGPONG
                    ? pingPong(peer, round)
                    : end.leads ? stream(peer, round) : drain(peer, round);
            // Nobody runs the loop between rounds, so the last write must have left by then.
            await(peer.writeAndFlush(peer.alloc().buffer(0)));
            return timing;
        } finally {
            end.watchdog.setRunning(false);
        }
    }

    private Timing pingPong(Channel peer, Round round) {
        roundTrips.start();
        for (long turn = 0; turn < round.iterations(); turn++) {
            if (!end.leads) {
                receive(round, turn);
            }
            write(peer, round, turn);
            flush(peer);
            if (end.leads) {
                receive(round, turn);
            }
            roundTrips.record();
            end.watchdog.advance(1);
        }
        return roundTrips.timing();
    }

    private Timing stream(Channel peer, Round round) {
        long start = System.nanoTime();
        long deadline = start + round.duration().toNanos();
        long limit = round.isTimed() ? Long.MAX_VALUE : round.iterations();
        long sent = 0;
        do {
            int count = (int) Math.min(BATCH, limit - sent);
            writeByte(peer, count);
            for (int at = 0; at < count; at++) {
                write(peer, round, sent++);
                end.watchdog.advance(1);
            }
        } while (sent < limit && !(round.isTimed() && System.nanoTime() - deadline >= 0));
        writeByte(peer, 0);
        flush(peer);
        readByte();
        return new Timing(sent, System.nanoTime() - start, null);
    }

    private Timing drain(Channel peer, Round round) {
        long start = System.nanoTime();
        long received = 0;
        for (int count = readByte(); count > 0; count = readByte()) {
            for (int at = 0; at < count; at++) {
                receive(round, received++);
                end.watchdog.advance(1);
            }
        }
        writeByte(peer, 0);
        return new Timing(received, System.nanoTime() - start, null);
    }

    private static void writeByte(Channel peer, int value) {
        peer.write(peer.alloc().buffer(1).writeByte(value), peer.voidPromise());
    }

    private void write(Channel peer, Round round, long number) {
        int size = round.size();
        if (size == 0) {
            writeByte(peer, 0);
        } else if (end.settings.verify()) {
            Objects.requireNonNull(payload).fill(0, size, Payload.key(round, end.leads, number));
            ByteBuf copy = peer.alloc().buffer(size);
            peer.write(copy.writeBytes(Objects.requireNonNull(buffer).unsafeView(0, size)), peer.voidPromise());
        } else {
            for (int left = size; left > 0; left -= SOURCE_BYTES) {
                ByteBuf part = Objects.requireNonNull(source).retainedSlice(0, Math.min(left, SOURCE_BYTES));
                peer.write(part, peer.voidPromise());
            }
        }
        unflushed += size;
        if (unflushed >= FLUSH_BYTES || !peer.isWritable()) {
            flush(peer);
        }
        while (!peer.isWritable()) {
            step();
        }
    }

    private void flush(Channel peer) {
        unflushed = 0;
        peer.flush();
    }

    /** Waits for bytes, and returns the first buffer that has some. */
    private ByteBuf next() {
        while (arrived.isEmpty()) {
            step();
        }
        return arrived.element();
    }

    private void dropIfRead(ByteBuf head) {
        if (!head.isReadable()) {
            arrived.remove().release();
        }
    }

    private int readByte() {
        ByteBuf head = next();
        int value = head.readUnsignedByte();
        dropIfRead(head);
        return value;
    }

    private void receive(Round round, long number) {
        boolean verify = end.settings.verify();
        if (round.size() == 0) {
            readByte();
        }
        for (int at = 0; at < round.size(); ) {
            ByteBuf head = next();
            int count = Math.min(head.readableBytes(), round.size() - at);
            if (verify) {
                head.readBytes(Objects.requireNonNull(buffer).unsafeView(at, count));
            } else {
                head.skipBytes(count);
            }
            at += count;
            dropIfRead(head);
        }
        if (verify) {
            Objects.requireNonNull(payload).check(0, round.size(), Payload.key(round, !end.leads, number));
        }
    }

    /** Each message was checked as it came. */
    @Override
    public Compared check(Round round) {
        return Objects.requireNonNull(payload).takeCompared();
    }

    /** The end of the loop closes its channels. */
    @Override
    public void close() {
        loop.shutdownGracefully(0, 0, TimeUnit.SECONDS);
        while (!loop.isTerminated()) {
            loop.runNow();
        }
        while (!arrived.isEmpty()) {
            arrived.remove().release();
        }
        if (source != null) {
            source.release();
            source = null;
        }
    }
}

package io.verbs4j.soft;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.verbs4j.BufferPool;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.netty.RdmaChannelOption;
import io.verbs4j.netty.RdmaServerSocketChannel;
import io.verbs4j.netty.RdmaSocketChannel;
import io.verbs4j.netty.RegisteredByteBufAllocator;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.MessageRig;
import io.verbs4j.support.TestDevice;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The Netty channels. It uses only what Netty 4.1 has too. */
@Timeout(300)
@SuppressWarnings({"deprecation", "FutureReturnValueIgnored"}) // NioEventLoopGroup; Netty's chained futures
final class NettyChannelTest {
    private final Device device = TestDevice.open();
    private final ProtectionDomain domain = device.newProtectionDomain();
    private final InetSocketAddress anyPort = new InetSocketAddress(TestDevice.address(device), 0);
    private final EventLoopGroup group = new NioEventLoopGroup(2);
    private final long pinnedAtStart = PinnedMemory.pinnedBytes();

    @ChannelHandler.Sharable
    private static final class Echo extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            context.writeAndFlush(message);
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (event instanceof ChannelInputShutdownEvent) {
                context.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            context.close();
        }
    }

    private static final class Collector extends SimpleChannelInboundHandler<ByteBuf> {
        final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

        @Override
        protected void channelRead0(ChannelHandlerContext context, ByteBuf message) throws IOException {
            message.readBytes(bytes, message.readableBytes());
        }
    }

    /** The end of the loops closes the channels that are left. */
    @AfterEach
    void close() throws Exception {
        try (device) {
            group.shutdownGracefully(0, 30, TimeUnit.SECONDS).sync();
            Eventually.holds("all to be unpinned", () -> PinnedMemory.pinnedBytes() <= pinnedAtStart);
        }
    }

    private SocketAddress echoServer() throws InterruptedException {
        return new ServerBootstrap()
                .group(group)
                .channel(RdmaServerSocketChannel.class)
                .option(RdmaChannelOption.DOMAIN, domain)
                .childOption(ChannelOption.ALLOW_HALF_CLOSURE, true)
                .childHandler(new Echo())
                .bind(anyPort)
                .sync()
                .channel()
                .localAddress();
    }

    private Bootstrap client(ChannelHandler handler) {
        return new Bootstrap()
                .group(group)
                .channel(RdmaSocketChannel.class)
                .option(RdmaChannelOption.DOMAIN, domain)
                .option(ChannelOption.TCP_NODELAY, true)
                .handler(handler);
    }

    @Test
    void everyKindOfBufferIsEchoedAcrossAMoveAndAHalfClose() throws Exception {
        byte[] bytes = MessageRig.random(3_000_000, 1);
        Collector collector = new Collector();
        SocketChannel channel =
                (SocketChannel) client(collector).connect(echoServer()).sync().channel();
        try (BufferPool pool = domain.bufferPool(8 << 20).build()) {
            channel.writeAndFlush(Unpooled.wrappedBuffer(bytes, 0, 10)).sync();
            EventLoop first = channel.eventLoop();
            channel.deregister().sync();
            Stream.generate(group::next)
                    .filter(loop -> !loop.equals(first))
                    .findFirst()
                    .orElseThrow()
                    .register(channel)
                    .sync();
            channel.write(Unpooled.wrappedBuffer(
                    Unpooled.wrappedBuffer(bytes, 10, 90),
                    Unpooled.directBuffer().writeBytes(bytes, 100, 999_900)));
            ByteBuf registered =
                    new RegisteredByteBufAllocator(pool).buffer(bytes.length).writeBytes(bytes);
            channel.writeAndFlush(registered.slice(1_000_000, 2_000_000)).sync();
            channel.shutdownOutput().sync();
            channel.closeFuture().sync();
        }
        assertThat(Arrays.mismatch(collector.bytes.toByteArray(), bytes)).isEqualTo(-1);
    }

    @Test
    void closesInMidWriteLeaveNothing() throws Exception {
        SocketAddress server = echoServer();
        for (int round = 0; round < 100; round++) {
            Channel channel = client(new Collector()).connect(server).sync().channel();
            ByteBuf buffer = Unpooled.buffer().writeZero(round % 2 == 0 ? 10 : 500_000);
            channel.writeAndFlush(buffer);
            channel.close().sync();
            Eventually.holds("the buffer's release", () -> buffer.refCnt() == 0);
        }
    }

    @Test
    void aConnectCanTimeOutBeCancelledAndBeRefused() throws Exception {
        InetSocketAddress address;
        try (Listener mute = device.listen(anyPort)) {
            address = mute.localAddress();
            Bootstrap hasty = client(new Echo()).option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 200);
            assertThat(hasty.connect(address).await().cause()).isInstanceOf(ConnectTimeoutException.class);

            Channel channel = client(new Echo()).register().sync().channel();
            assertThat(channel.eventLoop()
                            .submit(() -> channel.connect(address).cancel(true))
                            .get())
                    .isTrue();
            channel.closeFuture().sync();
        }
        assertThat(client(new Echo()).connect(address).await().cause()).isExactlyInstanceOf(ConnectException.class);
    }
}

package io.verbs4j.support;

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
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.verbs4j.Device;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.netty.RdmaChannelOption;
import io.verbs4j.netty.RdmaIoHandler;
import io.verbs4j.netty.RdmaServerSocketChannel;
import io.verbs4j.netty.RdmaSocketChannel;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Two event loops and a domain of the test device. Its close checks that the channels have left nothing pinned. */
@SuppressWarnings({"FutureReturnValueIgnored", "try"}) // Netty's chained futures; a test's close may be interrupted
public final class NettyRig implements AutoCloseable {
    public final Device device = TestDevice.open();
    public final ProtectionDomain domain = device.newProtectionDomain();
    public final InetSocketAddress anyPort = new InetSocketAddress(TestDevice.address(device), 0);
    public final EventLoopGroup group;
    private final long pinnedAtStart = PinnedMemory.pinnedBytes();

    /** Sends back what comes, and closes behind the last of it. */
    @ChannelHandler.Sharable
    public static final class Echo extends ChannelInboundHandlerAdapter {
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

    /** Gathers a whole stream. */
    public static final class Collector extends SimpleChannelInboundHandler<ByteBuf> {
        public final CompletableFuture<byte[]> all = new CompletableFuture<>();
        private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

        @Override
        protected void channelRead0(ChannelHandlerContext context, ByteBuf message) throws IOException {
            message.readBytes(bytes, message.readableBytes());
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (event instanceof ChannelInputShutdownEvent) {
                context.close();
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            all.complete(bytes.toByteArray());
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            all.completeExceptionally(cause);
        }

        public void assertGets(byte[] expected) throws Exception {
            assertThat(Arrays.mismatch(all.get(), expected))
                    .as("the first wrong byte of %d", all.get().length)
                    .isEqualTo(-1);
        }
    }

    public NettyRig(boolean polling) {
        group = new MultiThreadIoEventLoopGroup(2, polling ? RdmaIoHandler.newFactory() : NioIoHandler.newFactory());
    }

    public ServerBootstrap server(ChannelHandler child) {
        return new ServerBootstrap()
                .group(group)
                .channel(RdmaServerSocketChannel.class)
                .option(RdmaChannelOption.DOMAIN, domain)
                .childOption(ChannelOption.ALLOW_HALF_CLOSURE, true)
                .childHandler(child)
                .localAddress(anyPort);
    }

    public Bootstrap client(ChannelHandler handler) {
        return new Bootstrap()
                .group(group)
                .channel(RdmaSocketChannel.class)
                .option(RdmaChannelOption.DOMAIN, domain)
                .handler(handler);
    }

    /** Starts a server, and returns a channel that is connected to it. */
    public SocketChannel connect(ChannelHandler near, ChannelHandler far) throws InterruptedException {
        Channel listener = server(far).bind().sync().channel();
        return (SocketChannel)
                client(near).connect(listener.localAddress()).sync().channel();
    }

    /** The end of the loops closes the channels that are left. */
    @Override
    public void close() throws Exception {
        try (device) {
            group.shutdownGracefully(0, 30, TimeUnit.SECONDS).sync();
            Eventually.holds("all to be unpinned", () -> PinnedMemory.pinnedBytes() <= pinnedAtStart);
        }
    }
}

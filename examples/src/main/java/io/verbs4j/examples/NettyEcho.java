package io.verbs4j.examples;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.verbs4j.Device;
import io.verbs4j.Rdma;
import io.verbs4j.netty.RdmaIoHandler;
import io.verbs4j.netty.RdmaServerSocketChannel;
import io.verbs4j.netty.RdmaSocketChannel;
import java.net.InetAddress;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.TimeUnit;

/** An ordinary Netty echo. Only the three marked lines differ from one over TCP, and the first of them is optional. */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes its channel
public final class NettyEcho {
    private static final String TEXT = "hello over RDMA";

    private NettyEcho() {}

    public static void main(String[] arguments) throws InterruptedException {
        InetAddress host;
        try (Device device = Rdma.open()) {
            host = device.port(1).address().orElseThrow();
        }
        EventLoopGroup group = new MultiThreadIoEventLoopGroup(2, RdmaIoHandler.newFactory()); // was NioIoHandler
        try {
            Channel server = new ServerBootstrap()
                    .group(group)
                    .channel(RdmaServerSocketChannel.class) // was NioServerSocketChannel
                    .childHandler(new Echo())
                    .bind(host, 0)
                    .sync()
                    .channel();
            Channel client = new Bootstrap()
                    .group(group)
                    .channel(RdmaSocketChannel.class) // was NioSocketChannel
                    .handler(new Printer())
                    .connect(server.localAddress())
                    .sync()
                    .channel();
            client.writeAndFlush(Unpooled.copiedBuffer(TEXT, StandardCharsets.US_ASCII));
            client.closeFuture().sync();
        } finally {
            group.shutdownGracefully(0, 10, TimeUnit.SECONDS).sync();
        }
    }

    @ChannelHandler.Sharable
    private static final class Echo extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object bytes) {
            context.writeAndFlush(bytes);
        }
    }

    private static final class Printer extends SimpleChannelInboundHandler<ByteBuf> {
        private final StringBuilder echoed = new StringBuilder();

        @Override
        protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
            if (echoed.append(bytes.toString(StandardCharsets.US_ASCII)).length() == TEXT.length()) {
                System.out.println("echoed: " + echoed);
                context.close();
            }
        }
    }
}

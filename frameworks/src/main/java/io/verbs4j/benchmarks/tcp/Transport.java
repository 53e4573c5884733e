package io.verbs4j.benchmarks.tcp;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.netty.RdmaChannelOption;
import io.verbs4j.netty.RdmaServerSocketChannel;
import io.verbs4j.netty.RdmaSocketChannel;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One way to carry bytes within this JVM, with one event loop for the servers and one for the clients. */
final class Transport implements AutoCloseable {
    final EventLoopGroup servers;
    final EventLoopGroup clients;
    final Class<? extends ServerChannel> serverType;
    final Class<? extends Channel> clientType;
    final InetSocketAddress anyPort;

    /** Null for TCP. */
    final @Nullable ProtectionDomain domain;

    /** For the channels that are made from now on. Null leaves the default. */
    @Nullable
    Duration peerTimeout;

    private Transport(IoHandlerFactory loops, @Nullable ProtectionDomain domain) {
        this.domain = domain;
        servers = new MultiThreadIoEventLoopGroup(1, loops);
        clients = new MultiThreadIoEventLoopGroup(1, loops);
        serverType = domain == null ? EpollServerSocketChannel.class : RdmaServerSocketChannel.class;
        clientType = domain == null ? EpollSocketChannel.class : RdmaSocketChannel.class;
        anyPort = new InetSocketAddress(
                domain == null
                        ? InetAddress.getLoopbackAddress()
                        : domain.device().port(1).address().orElseThrow(),
                0);
    }

    static Transport tcp() {
        return new Transport(EpollIoHandler.newFactory(), null);
    }

    static Transport rdma(IoHandlerFactory loops, ProtectionDomain domain) {
        return new Transport(loops, domain);
    }

    Channel listen(Supplier<ChannelHandler> handlers) throws InterruptedException {
        return new ServerBootstrap()
                .group(servers)
                .channel(serverType)
                .option(RdmaChannelOption.PEER_TIMEOUT, peerTimeout)
                .option(RdmaChannelOption.DOMAIN, domain)
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel child) {
                        child.pipeline().addLast(handlers.get());
                    }
                })
                .bind(anyPort)
                .sync()
                .channel();
    }

    Channel connect(SocketAddress server, ChannelHandler handler) throws InterruptedException {
        return new Bootstrap()
                .group(clients)
                .channel(clientType)
                .option(RdmaChannelOption.PEER_TIMEOUT, peerTimeout)
                .option(RdmaChannelOption.DOMAIN, domain)
                .option(ChannelOption.TCP_NODELAY, true)
                .handler(handler)
                .connect(server)
                .sync()
                .channel();
    }

    @Override
    public void close() {
        clients.shutdownGracefully(0, 10, TimeUnit.SECONDS).syncUninterruptibly();
        servers.shutdownGracefully(0, 10, TimeUnit.SECONDS).syncUninterruptibly();
    }
}

package io.verbs4j.examples.frameworks;

import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.resolver.DefaultAddressResolverGroup;
import io.verbs4j.netty.RdmaServerSocketChannel;
import io.verbs4j.netty.RdmaSocketChannel;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;
import reactor.netty.resources.LoopResources;

/** HTTP with Reactor Netty over RDMA. It takes its channels from a {@link LoopResources}. */
public final class ReactorHttp {
    private ReactorHttp() {}

    private record RdmaLoops(EventLoopGroup group) implements LoopResources {
        @Override
        public EventLoopGroup onServer(boolean useNative) {
            return group;
        }

        @Override
        public <C extends Channel> C onChannel(Class<C> type, EventLoopGroup loops) {
            if (type == ServerSocketChannel.class) {
                return type.cast(new RdmaServerSocketChannel());
            }
            return type == SocketChannel.class
                    ? type.cast(new RdmaSocketChannel())
                    : LoopResources.super.onChannel(type, loops);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        EventLoopGroup group = new MultiThreadIoEventLoopGroup(2, NioIoHandler.newFactory());
        LoopResources loops = new RdmaLoops(group);
        var local = Local.anyPort();
        try {
            DisposableServer server = HttpServer.create()
                    .runOn(loops)
                    .bindAddress(() -> local)
                    .handle((request, response) -> response.withConnection(
                                    connection -> System.out.println("served on a "
                                            + connection.channel().getClass().getSimpleName()))
                            .sendString(Mono.just("hello from Reactor Netty")))
                    .bindNow();
            System.out.println(HttpClient.newConnection()
                    .runOn(loops)
                    .resolver(DefaultAddressResolverGroup.INSTANCE)
                    .remoteAddress(server::address)
                    .get()
                    .responseContent()
                    .aggregate()
                    .asString()
                    .block(Duration.ofSeconds(60)));
            server.disposeNow(Duration.ofSeconds(60));
        } finally {
            group.shutdownGracefully(0, 10, TimeUnit.SECONDS).sync();
        }
    }
}

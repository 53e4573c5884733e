package io.verbs4j.examples.frameworks;

import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ServerChannel;
import io.verbs4j.PinnedMemory;
import io.verbs4j.netty.RdmaServerSocketChannel;
import io.verbs4j.netty.RdmaSocketChannel;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServer;
import io.vertx.core.impl.transports.NioTransport;
import io.vertx.core.transport.Transport;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** HTTP with Vert.x 5 over RDMA. It takes its channels from a {@link Transport}, one for the whole instance. */
public final class VertxHttp {
    private VertxHttp() {}

    private static final class RdmaChannels extends NioTransport {
        @Override
        public ChannelFactory<? extends Channel> channelFactory(boolean domainSocket) {
            return domainSocket ? super.channelFactory(true) : RdmaSocketChannel::new;
        }

        @Override
        public ChannelFactory<? extends ServerChannel> serverChannelFactory(boolean domainSocket) {
            return domainSocket ? super.serverChannelFactory(true) : RdmaServerSocketChannel::new;
        }
    }

    private static final class RdmaTransport implements Transport {
        private final RdmaChannels channels = new RdmaChannels();

        @Override
        public String name() {
            return "rdma";
        }

        @Override
        public boolean available() {
            return RdmaSocketChannel.isAvailable();
        }

        @Override
        public @Nullable Throwable unavailabilityCause() {
            return available() ? null : new IllegalStateException("this host has no RDMA device");
        }

        @Override
        public RdmaChannels implementation() {
            return channels;
        }
    }

    public static void main(String[] arguments) throws TimeoutException {
        String host = Local.anyPort().getAddress().getHostAddress();
        Vertx vertx = Vertx.builder().withTransport(new RdmaTransport()).build();
        try {
            HttpServer server = vertx.createHttpServer()
                    .requestHandler(request -> request.response()
                            .end("hello from Vert.x, which has pinned " + PinnedMemory.pinnedBytes() + " bytes"))
                    .listen(0, host)
                    .await();
            HttpClient client = vertx.createHttpClient();
            System.out.println(client.request(HttpMethod.GET, server.actualPort(), host, "/")
                    .compose(request -> request.send().compose(HttpClientResponse::body))
                    .await(60, TimeUnit.SECONDS));
            client.close().await();
        } finally {
            vertx.close().await();
        }
    }
}

package io.verbs4j.suite;

import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.InsecureServerCredentials;
import io.grpc.ManagedChannelBuilder;
import io.grpc.ServerBuilder;
import io.grpc.ServerCredentials;
import io.grpc.TlsChannelCredentials;
import io.grpc.TlsServerCredentials;
import io.grpc.netty.InternalNettyChannelBuilder;
import io.grpc.netty.InternalNettyServerBuilder;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.testing.TlsTesting;
import io.grpc.testing.integration.AbstractInteropTest;
import io.verbs4j.netty.RdmaServerSocketChannel;
import io.verbs4j.netty.RdmaSocketChannel;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/** gRPC's own interop tests, with and without TLS. The client is given the server's address, so it looks up no name. */
@RunWith(Parameterized.class)
public final class GrpcInteropTest extends AbstractInteropTest {
    private final RdmaServerSocketChannel listener = new RdmaServerSocketChannel();
    private final ServerCredentials serverCredentials;
    private final ChannelCredentials clientCredentials;

    public GrpcInteropTest(boolean tls) {
        try {
            serverCredentials = tls
                    ? TlsServerCredentials.create(
                            TlsTesting.loadCert("server1.pem"), TlsTesting.loadCert("server1.key"))
                    : InsecureServerCredentials.create();
            clientCredentials = tls
                    ? TlsChannelCredentials.newBuilder()
                            .trustManager(TlsTesting.loadCert("ca.pem"))
                            .build()
                    : InsecureChannelCredentials.create();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Parameterized.Parameters(name = "TLS: {0}")
    public static List<Boolean> tls() {
        return List.of(false, true);
    }

    @Override
    protected ServerBuilder<?> getServerBuilder() {
        NettyServerBuilder builder = NettyServerBuilder.forAddress(
                        new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), serverCredentials)
                .channelFactory(() -> listener)
                .bossEventLoopGroup(Loops.BOSS)
                .workerEventLoopGroup(Loops.WORKERS)
                .flowControlWindow(TEST_FLOW_CONTROL_WINDOW)
                .maxInboundMessageSize(MAX_MESSAGE_SIZE);
        InternalNettyServerBuilder.setStatsEnabled(builder, false);
        return builder.addStreamTracerFactory(createCustomCensusTracerFactory());
    }

    @Override
    protected ManagedChannelBuilder<?> createChannelBuilder() {
        NettyChannelBuilder builder = NettyChannelBuilder.forAddress(listener.localAddress(), clientCredentials)
                .channelType(RdmaSocketChannel.class)
                .eventLoopGroup(Loops.WORKERS)
                .overrideAuthority("foo.test.google.fr") // the name in the test certificate
                .flowControlWindow(TEST_FLOW_CONTROL_WINDOW)
                .maxInboundMessageSize(MAX_MESSAGE_SIZE);
        InternalNettyChannelBuilder.setStatsEnabled(builder, false);
        return builder.intercept(createCensusStatsClientInterceptor());
    }
}

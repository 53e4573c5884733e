package io.verbs4j.examples.frameworks;

import io.grpc.CallOptions;
import io.grpc.KnownLength;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import io.verbs4j.netty.RdmaServerSocketChannel;
import io.verbs4j.netty.RdmaSocketChannel;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * gRPC over RDMA, on Netty 4.1 or 4.2. Without arguments it calls itself. Between two hosts, run {@code serve ADDRESS PORT}, which
 * ends after one client's calls, and {@code call ADDRESS PORT}.
 */
public final class GrpcEcho {
    /** A method on plain bytes, which stands in for generated stubs. */
    public static final MethodDescriptor<byte[], byte[]> ECHO = MethodDescriptor.newBuilder(new Bytes(), new Bytes())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("example.Echo/Echo")
            .build();

    private static final int[] SIZES = {64, 5_000, 300_000};

    private GrpcEcho() {}

    @SuppressWarnings("deprecation") // the group that both lines of Netty have
    public static void main(String[] arguments) throws IOException, InterruptedException {
        if (arguments.length != 0 && !(arguments.length == 3 && arguments[0].matches("serve|call"))) {
            throw new IllegalArgumentException("usage: GrpcEcho [serve|call ADDRESS PORT]");
        }
        boolean both = arguments.length == 0;
        SocketAddress address =
                both ? Local.anyPort() : new InetSocketAddress(arguments[1], Integer.parseInt(arguments[2]));
        EventLoopGroup group = new NioEventLoopGroup(2);
        try {
            if (!both && arguments[0].equals("call")) {
                call(address, group);
                return;
            }
            CountDownLatch calls = new CountDownLatch(SIZES.length);
            Server server = NettyServerBuilder.forAddress(address)
                    .channelType(RdmaServerSocketChannel.class)
                    .bossEventLoopGroup(group)
                    .workerEventLoopGroup(group)
                    .addService(service(calls::countDown))
                    .build()
                    .start();
            if (both) {
                call(server.getListenSockets().get(0), group);
            }
            calls.await();
            server.shutdown().awaitTermination();
        } finally {
            group.shutdownGracefully(0, 10, TimeUnit.SECONDS).sync();
        }
    }

    private static void call(SocketAddress server, EventLoopGroup group) throws InterruptedException {
        ManagedChannel channel = NettyChannelBuilder.forAddress(server)
                .channelType(RdmaSocketChannel.class)
                .eventLoopGroup(group)
                // The first connect opens the device, which is slow on an emulated host.
                .withOption(ChannelOption.CONNECT_TIMEOUT_MILLIS, 120_000)
                .usePlaintext()
                .build();
        try {
            for (int size : SIZES) {
                byte[] request = new byte[size];
                new Random(size).nextBytes(request);
                CallOptions options = CallOptions.DEFAULT.withDeadlineAfter(3, TimeUnit.MINUTES);
                if (!Arrays.equals(request, ClientCalls.blockingUnaryCall(channel, ECHO, options, request))) {
                    throw new IllegalStateException("the echo of " + size + " bytes differs");
                }
                System.out.println("gRPC echoed " + size + " bytes");
            }
        } finally {
            channel.shutdown().awaitTermination(30, TimeUnit.SECONDS);
        }
    }

    /** Returns a service that answers {@link #ECHO}, and then runs an action. */
    public static ServerServiceDefinition service(Runnable afterCall) {
        return ServerServiceDefinition.builder("example.Echo")
                .addMethod(ECHO, ServerCalls.asyncUnaryCall((request, answer) -> {
                    answer.onNext(request);
                    answer.onCompleted();
                    afterCall.run();
                }))
                .build();
    }

    private static final class Bytes implements MethodDescriptor.Marshaller<byte[]> {
        @Override
        public InputStream stream(byte[] value) {
            return new ByteArrayInputStream(value);
        }

        @Override
        public byte[] parse(InputStream stream) {
            try {
                // gRPC's streams know their length, which spares readAllBytes its first, large array.
                return stream instanceof KnownLength ? stream.readNBytes(stream.available()) : stream.readAllBytes();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}

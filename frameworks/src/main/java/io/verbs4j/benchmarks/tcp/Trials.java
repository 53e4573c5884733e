package io.verbs4j.benchmarks.tcp;

import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.WriteBufferWaterMark;
import io.verbs4j.examples.frameworks.GrpcEcho;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** The traffic of each measure. It is the same for every transport, runs freely, and is counted for a while. */
@SuppressWarnings("FutureReturnValueIgnored") // a failure stops the count, which is then reported
final class Trials {
    private static final int SMALL = 64;
    private static final int LARGE = 64 << 10;

    private final Duration length;

    Trials(Duration length) {
        this.length = length;
    }

    /** Returns how fast a count grows in a second, after half as long a warm-up. */
    private double rate(AtomicLong count) throws InterruptedException {
        Thread.sleep(length.toMillis() / 2);
        long start = System.nanoTime();
        long first = count.get();
        Thread.sleep(length.toMillis());
        long more = count.get() - first;
        if (more == 0) {
            throw new IllegalStateException("no traffic passed in " + length.toMillis() + " ms");
        }
        return more * 1e9 / (System.nanoTime() - start);
    }

    /** Answers each 64 bytes with 64 of its own. */
    static final class Bouncer extends SimpleChannelInboundHandler<ByteBuf> {
        final AtomicLong count = new AtomicLong();
        private int arrived;

        @Override
        protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
            for (arrived += bytes.readableBytes(); arrived >= SMALL; arrived -= SMALL) {
                send(context.channel());
                count.lazySet(count.get() + 1);
            }
        }

        static void send(Channel channel) {
            channel.writeAndFlush(channel.alloc().directBuffer(SMALL).writeZero(SMALL), channel.voidPromise());
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            context.close();
        }
    }

    /** Returns the mean round trip in microseconds. */
    double roundTrip(Transport transport) throws InterruptedException {
        Bouncer bouncer = new Bouncer();
        Channel server = transport.listen(Bouncer::new);
        Channel client = transport.connect(server.localAddress(), bouncer);
        try {
            Bouncer.send(client);
            return 1e6 / rate(bouncer.count);
        } finally {
            client.close().sync();
            server.close().sync();
        }
    }

    /** Returns the gigabits a second that arrive, from writes of a buffer of that allocator. */
    double bandwidth(Transport transport, ByteBufAllocator allocator) throws InterruptedException {
        AtomicLong arrived = new AtomicLong();
        ByteBuf source = allocator.directBuffer(LARGE).writeZero(LARGE);
        Channel server = transport.listen(() -> new SimpleChannelInboundHandler<ByteBuf>() {
            @Override
            protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
                arrived.lazySet(arrived.get() + bytes.readableBytes());
            }

            @Override
            public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                context.close();
            }
        });
        Channel client = transport.connect(server.localAddress(), new ChannelInboundHandlerAdapter() {
            @Override
            public void channelActive(ChannelHandlerContext context) {
                context.channel().config().setWriteBufferWaterMark(new WriteBufferWaterMark(8 * LARGE, 16 * LARGE));
                channelWritabilityChanged(context);
            }

            /** A task, so that a transport which never fills up still lets the loop close the channel. */
            @Override
            public void channelWritabilityChanged(ChannelHandlerContext context) {
                if (context.channel().isWritable()) {
                    context.executor().execute(() -> fill(context));
                }
            }

            private void fill(ChannelHandlerContext context) {
                while (context.channel().isWritable()) {
                    context.write(source.retainedDuplicate(), context.voidPromise());
                }
                context.flush();
            }

            @Override
            public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                context.close();
            }
        });
        try {
            return rate(arrived) * 8e-9;
        } finally {
            client.close().sync();
            server.close().sync();
            source.release();
        }
    }

    /** Returns the mean time of a unary call in microseconds. Each answer starts the next call, on gRPC's direct executor. */
    double unaryCall(Transport transport) throws IOException, InterruptedException {
        Server server = NettyServerBuilder.forAddress(transport.anyPort)
                .channelType(transport.serverType)
                .bossEventLoopGroup(transport.servers)
                .workerEventLoopGroup(transport.servers)
                .directExecutor()
                .addService(GrpcEcho.service(() -> {}))
                .build()
                .start();
        ManagedChannel channel = NettyChannelBuilder.forAddress(
                        server.getListenSockets().get(0))
                .channelType(transport.clientType)
                .eventLoopGroup(transport.clients)
                .directExecutor()
                .usePlaintext()
                .build();
        AtomicLong calls = new AtomicLong();
        byte[] request = new byte[SMALL];
        StreamObserver<byte[]> caller = new StreamObserver<>() {
            @Override
            public void onNext(byte[] answer) {
                calls.incrementAndGet();
            }

            @Override
            public void onError(Throwable shutDown) {}

            @Override
            public void onCompleted() {
                ClientCalls.asyncUnaryCall(channel.newCall(GrpcEcho.ECHO, CallOptions.DEFAULT), request, this);
            }
        };
        try {
            caller.onCompleted();
            for (int wait = 0; calls.get() == 0 && wait < 3000; wait++) {
                Thread.sleep(10);
            }
            return 1e6 / rate(calls);
        } finally {
            channel.shutdown().awaitTermination(10, TimeUnit.SECONDS);
            server.shutdown().awaitTermination(10, TimeUnit.SECONDS);
        }
    }
}

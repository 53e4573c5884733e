package io.verbs4j.examples.frameworks;

import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.verbs4j.netty.RdmaServerSocketChannel;
import io.verbs4j.netty.RdmaSocketChannel;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightGrpcUtils;
import org.apache.arrow.flight.FlightServer;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Arrow Flight over RDMA: a client fetches a million rows, and adds them up. */
@SuppressWarnings("try") // Flight's closes can be interrupted
public final class FlightNumbers {
    private static final int BATCHES = 20;
    private static final int ROWS = 50_000;

    private FlightNumbers() {}

    public static void main(String[] arguments) throws Exception {
        InetSocketAddress local = Local.anyPort();
        EventLoopGroup group = new MultiThreadIoEventLoopGroup(2, NioIoHandler.newFactory());
        Consumer<NettyServerBuilder> overRdma = builder -> builder.channelType(RdmaServerSocketChannel.class)
                .bossEventLoopGroup(group)
                .workerEventLoopGroup(group);
        try (BufferAllocator memory = new RootAllocator();
                FlightServer server = FlightServer.builder(
                                memory, Location.forGrpcInsecure(local.getHostString(), 0), new Numbers(memory))
                        .transportHint("grpc.builderConsumer", overRdma)
                        .build()
                        .start()) {
            ManagedChannel channel = NettyChannelBuilder.forAddress(
                            new InetSocketAddress(local.getAddress(), server.getPort()))
                    .channelType(RdmaSocketChannel.class)
                    .eventLoopGroup(group)
                    .usePlaintext()
                    .maxInboundMessageSize(Integer.MAX_VALUE)
                    .build();
            try (FlightClient client = FlightGrpcUtils.createFlightClient(memory, channel);
                    FlightStream stream = client.getStream(new Ticket(new byte[0]))) {
                long sum = 0;
                while (stream.next()) {
                    BigIntVector numbers = (BigIntVector) stream.getRoot().getVector(0);
                    for (int row = 0; row < numbers.getValueCount(); row++) {
                        sum += numbers.get(row);
                    }
                }
                System.out.println("the rows add up to " + sum);
            }
        } finally {
            group.shutdownGracefully(0, 10, TimeUnit.SECONDS).sync();
        }
    }

    private static final class Numbers extends NoOpFlightProducer {
        private final BufferAllocator memory;

        Numbers(BufferAllocator memory) {
            this.memory = memory;
        }

        @Override
        public void getStream(CallContext context, Ticket ticket, ServerStreamListener listener) {
            try (BigIntVector numbers = new BigIntVector("n", memory);
                    VectorSchemaRoot root = VectorSchemaRoot.of(numbers)) {
                listener.start(root);
                for (long batch = 0; batch < BATCHES; batch++) {
                    numbers.allocateNew(ROWS);
                    for (int row = 0; row < ROWS; row++) {
                        numbers.set(row, batch * ROWS + row);
                    }
                    root.setRowCount(ROWS);
                    listener.putNext();
                }
            }
            listener.completed();
        }
    }
}

package io.verbs4j.soft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledHeapByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.verbs4j.BufferPool;
import io.verbs4j.Listener;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.netty.RdmaChannelOption;
import io.verbs4j.netty.RdmaIoHandler;
import io.verbs4j.netty.RegisteredByteBufAllocator;
import io.verbs4j.support.Cli;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.MessageRig;
import io.verbs4j.support.NettyRig;
import io.verbs4j.support.NettyRig.Collector;
import io.verbs4j.support.NettyRig.Echo;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What Netty's own suite, which {@code .ci/netty} runs, does not ask of the channels. */
@Timeout(300)
@SuppressWarnings({"FutureReturnValueIgnored", "try"}) // Netty's chained futures; the rig's close may be interrupted
final class NettyChannelTest {
    private static final byte[] BYTES = MessageRig.random(6_000_000, 1);

    private final Collector collector = new Collector();

    /** Keeps every buffer until the stream ends. */
    private static final class Hoarder extends ChannelInboundHandlerAdapter {
        final List<ByteBuf> kept = new CopyOnWriteArrayList<>();
        final CompletableFuture<Void> ended = new CompletableFuture<>();

        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            kept.add((ByteBuf) message);
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (event instanceof ChannelInputShutdownEvent) {
                context.close().addListener(closed -> ended.complete(null));
            }
        }

        List<ByteBuf> lent() {
            return kept.stream()
                    .filter(each -> each.unwrap() != null && each.toString().contains("ReceivedByteBuf"))
                    .toList();
        }
    }

    private static ByteBuf anyKind(Random random, RegisteredByteBufAllocator registered, int from, int length) {
        int half = length / 2;
        return switch (random.nextInt(5)) {
            case 0 -> Unpooled.wrappedBuffer(BYTES, from, length);
            case 1 -> Unpooled.directBuffer().writeBytes(BYTES, from, length);
            case 2 ->
                registered.buffer().writeInt(0).writeBytes(BYTES, from, length).skipBytes(4);
            case 3 ->
                registered.buffer().writeLong(0).writeBytes(BYTES, from, length).slice(8, length);
            default ->
                Unpooled.wrappedBuffer(
                        anyKind(random, registered, from, half),
                        anyKind(random, registered, from + half, length - half));
        };
    }

    @ParameterizedTest
    @CsvSource({"false, 1", "true, 2"})
    void anyMixOfBuffersIsEchoedInOrderAcrossMovesToOtherLoops(boolean polling, long seed) throws Exception {
        Random random = new Random(seed);
        EventLoopGroup other =
                new MultiThreadIoEventLoopGroup(1, polling ? NioIoHandler.newFactory() : RdmaIoHandler.newFactory());
        try (NettyRig rig = new NettyRig(polling);
                BufferPool pool = rig.domain.bufferPool(64 << 20).build()) {
            SocketChannel channel = rig.connect(collector, new Echo());
            for (int at = 0, count = 1; at < BYTES.length; count++) {
                int length = Math.min(BYTES.length - at, random.nextInt(1 << random.nextInt(1, 20)));
                channel.write(anyKind(random, new RegisteredByteBufAllocator(pool), at, length));
                at += length;
                if (random.nextBoolean()) {
                    channel.flush();
                }
                if (count % 40 == 0) {
                    EventLoop next = (count % 80 == 0 ? rig.group : other).next();
                    channel.deregister().sync();
                    next.register(channel).sync();
                }
            }
            channel.writeAndFlush(Unpooled.EMPTY_BUFFER).sync();
            channel.shutdownOutput().sync();
            collector.assertGets(BYTES);
        } finally {
            other.shutdownGracefully(0, 30, TimeUnit.SECONDS).sync();
        }
    }

    @Test
    void bytesThatLoseTheirDomainWhileTheyAreCopiedAreNotDelivered() throws Exception {
        try (NettyRig rig = new NettyRig(false)) {
            ProtectionDomain own = rig.device.newProtectionDomain();
            ByteBufAllocator closesDomain = new AbstractByteBufAllocator() {
                @Override
                protected ByteBuf newHeapBuffer(int capacity, int most) {
                    return new UnpooledHeapByteBuf(this, capacity, most) {
                        @Override
                        public ByteBuf writeBytes(ByteBuffer source) {
                            own.close();
                            return super.writeBytes(source);
                        }
                    };
                }

                @Override
                protected ByteBuf newDirectBuffer(int capacity, int most) {
                    return newHeapBuffer(capacity, most);
                }

                @Override
                public boolean isDirectBufferPooled() {
                    return false;
                }
            };
            CompletableFuture<Object> first = new CompletableFuture<>();
            ChannelHandler reader = new ChannelInboundHandlerAdapter() {
                @Override
                public void channelRead(ChannelHandlerContext context, Object message) {
                    first.complete(message);
                }

                @Override
                public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                    first.complete(cause);
                }
            };
            rig.client(reader)
                    .option(RdmaChannelOption.DOMAIN, own)
                    .option(ChannelOption.ALLOCATOR, closesDomain)
                    .connect(rig.server(new NettyRig.Echo())
                            .bind()
                            .sync()
                            .channel()
                            .localAddress())
                    .sync()
                    .channel()
                    .writeAndFlush(Unpooled.copyLong(-1));

            assertThat(ConnectionRig.await(first)).isInstanceOf(SocketException.class);
        }
    }

    @Test
    void aLongRegisteredBufferIsNotCopiedAndSoIsKeptUntilTheDeviceHasReadIt() throws Exception {
        try (NettyRig rig = new NettyRig(false);
                BufferPool pool = rig.domain.bufferPool(8 << 20).build()) {
            SocketChannel channel = rig.connect(collector, new Echo());
            ByteBuf buffer = new RegisteredByteBufAllocator(pool).buffer().writeBytes(BYTES, 0, 16 << 10);
            int references = channel.eventLoop()
                    .submit(() -> {
                        channel.writeAndFlush(buffer).addListener(done -> channel.shutdownOutput());
                        return buffer.refCnt();
                    })
                    .get();
            assertThat(references).as("the channel's, and one for each request").isGreaterThan(1);
            collector.assertGets(Arrays.copyOf(BYTES, 16 << 10));
            assertThat(buffer.refCnt()).isZero();
        }
    }

    /** Writes until frames have grown, which takes the pool a moment, and so are lent. Returns how often it wrote all bytes. */
    private static int feed(SocketChannel channel, Hoarder hoarder) throws Exception {
        int rounds = 0;
        for (; rounds < 3 || (hoarder.lent().isEmpty() && rounds < 30); rounds++) {
            channel.writeAndFlush(Unpooled.wrappedBuffer(BYTES)).sync();
        }
        channel.shutdownOutput();
        hoarder.ended.get();
        channel.closeFuture().sync();
        return rounds;
    }

    @Test
    void aHandlerThatKeepsAllBuffersStallsNothingAndCanReadThemAfterTheClose() throws Exception {
        Hoarder hoarder = new Hoarder();
        try (NettyRig rig = new NettyRig(true)) {
            int rounds = feed(rig.connect(collector, hoarder), hoarder);
            rig.group.shutdownGracefully(0, 30, TimeUnit.SECONDS).sync();
            assertThat(hoarder.lent().stream().mapToInt(ByteBuf::readableBytes).sum())
                    .isBetween(1, 4 << 20);
            ByteBuf all = Unpooled.wrappedBuffer(Integer.MAX_VALUE, hoarder.kept.toArray(ByteBuf[]::new));
            assertThat(all.readableBytes()).isEqualTo(rounds * BYTES.length);
            for (int round = 0; round < rounds; round++) {
                assertThat(Arrays.mismatch(ByteBufUtil.getBytes(all, round * BYTES.length, BYTES.length), BYTES))
                        .isEqualTo(-1);
            }
            all.release();
        }
    }

    @Test
    void aKeptBufferThrowsOnceItsDomainIsClosed() throws Exception {
        Hoarder hoarder = new Hoarder();
        try (NettyRig rig = new NettyRig(false)) {
            feed(rig.connect(collector, hoarder), hoarder);
            rig.domain.closeAsync().exceptionally(lostGoodbye -> null).get();
            assertThatThrownBy(() -> hoarder.lent().get(0).readLong()).isInstanceOf(IllegalStateException.class);
            hoarder.kept.forEach(ByteBuf::release);
        }
    }

    @ParameterizedTest
    @CsvSource({"false, false", "false, true", "true, false", "true, true"})
    void whatWasFlushedArrivesThoughTheEndFollowsAtOnce(boolean polling, boolean onlyOutput) throws Exception {
        CompletableFuture<ChannelFuture> last = new CompletableFuture<>();
        try (NettyRig rig = new NettyRig(polling)) {
            rig.connect(collector, new ChannelInboundHandlerAdapter() {
                @Override
                public void channelActive(ChannelHandlerContext context) {
                    SocketChannel channel = (SocketChannel) context.channel();
                    for (int at = 0; at < 100; at++) {
                        channel.writeAndFlush(Unpooled.wrappedBuffer(BYTES, at, 1));
                    }
                    last.complete(channel.writeAndFlush(Unpooled.wrappedBuffer(BYTES, 100, 499_900)));
                    var unused = onlyOutput ? channel.shutdownOutput() : channel.close();
                }
            });
            collector.assertGets(Arrays.copyOf(BYTES, 500_000));
            assertThat(last.get().await().isSuccess()).isTrue();
        }
    }

    @Test
    void aCloseGivesUpOnAPeerThatDoesNotRead() throws Exception {
        try (NettyRig rig = new NettyRig(false)) {
            Channel server = rig.server(new Echo())
                    .childOption(ChannelOption.AUTO_READ, false)
                    .bind()
                    .sync()
                    .channel();
            long pinnedBefore = PinnedMemory.pinnedBytes();
            Channel channel = rig.client(collector)
                    .option(RdmaChannelOption.PEER_TIMEOUT, Duration.ofSeconds(1))
                    .connect(server.localAddress())
                    .sync()
                    .channel();
            channel.writeAndFlush(Unpooled.wrappedBuffer(BYTES, 0, 1 << 20));
            channel.close().sync();
            Eventually.holds("both ends to be released", () -> PinnedMemory.pinnedBytes() <= pinnedBefore);
        }
    }

    @Test
    void afterItsOwnShutdownAChannelReadsButRefusesWrites() throws Exception {
        try (NettyRig rig = new NettyRig(false)) {
            SocketChannel channel = rig.connect(collector, new Echo());
            channel.config().setAutoRead(false).setSoLinger(1);
            channel.writeAndFlush(Unpooled.wrappedBuffer(BYTES, 0, 10));
            channel.shutdownOutput().sync();
            assertThat(channel.isOutputShutdown()).isTrue();
            assertThat(channel.writeAndFlush(Unpooled.copyInt(1)).await().cause())
                    .isInstanceOf(ClosedChannelException.class);
            channel.config().setAutoRead(true);
            collector.assertGets(Arrays.copyOf(BYTES, 10));
            assertThat(channel.shutdownInput().await().cause()).isInstanceOf(ClosedChannelException.class);
            assertThat(channel.shutdownOutput().await().cause()).isInstanceOf(ClosedChannelException.class);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aServerThatDoesNotReadHoldsBackAcceptsAndThenWrites(boolean polling) throws Exception {
        try (NettyRig rig = new NettyRig(polling)) {
            CompletableFuture<Channel> child = new CompletableFuture<>();
            Channel server = rig.server(collector)
                    .option(ChannelOption.AUTO_READ, false)
                    .childOption(ChannelOption.AUTO_READ, false)
                    .handler(new ChannelInboundHandlerAdapter() {
                        @Override
                        public void channelRead(ChannelHandlerContext context, Object accepted) {
                            context.fireChannelRead(accepted);
                            child.complete((Channel) accepted);
                        }
                    })
                    .bind()
                    .sync()
                    .channel();
            Channel channel =
                    rig.client(new Echo()).connect(server.localAddress()).sync().channel();
            ChannelFuture write = channel.writeAndFlush(Unpooled.wrappedBuffer(BYTES));
            assertThat(write.await(100)).isFalse();
            assertThat(channel.isWritable()).isFalse();
            assertThat(child).isNotDone();
            server.read();
            Eventually.holds("the accept", child.get()::isRegistered);
            child.get().config().setAutoRead(true);
            write.sync();
            channel.close();
            collector.assertGets(BYTES);
        }
    }

    @Test
    void aConnectCanTimeOutBeCancelledAndBeRefused() throws Exception {
        try (NettyRig rig = new NettyRig(false)) {
            InetSocketAddress address;
            try (Listener mute = rig.device.listen(rig.anyPort)) {
                address = mute.localAddress();
                Bootstrap hasty = rig.client(new Echo()).option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 200);
                assertThat(hasty.connect(address).await().cause()).isInstanceOf(ConnectTimeoutException.class);

                ChannelFuture connect =
                        rig.client(new Echo()).register().sync().channel().connect(address);
                assertThat(connect.await(100)).isFalse();
                assertThat(connect.cancel(true)).isTrue();
                connect.channel().closeFuture().sync();
            }
            assertThat(rig.client(new Echo()).connect(address).await().cause())
                    .isExactlyInstanceOf(ConnectException.class);
        }
    }

    @Test
    void aPortIsTakenUntilItsCloseIsDone() throws Exception {
        try (NettyRig rig = new NettyRig(false)) {
            Channel first = rig.server(new Echo()).bind().sync().channel();
            var address = first.localAddress();
            assertThat(rig.server(new Echo()).bind(address).await().cause()).isInstanceOf(BindException.class);
            first.close().sync();
            assertThat(rig.server(new Echo()).bind(address).await().cause()).isNull();
        }
    }

    @Test
    void optionsOfTcpAreAcceptedAndNoLingerResets() throws Exception {
        try (NettyRig rig = new NettyRig(false)) {
            CompletableFuture<Void> accepted = new CompletableFuture<>();
            SocketChannel channel = rig.connect(new Echo(), new ChannelInitializer<Channel>() {
                @Override
                protected void initChannel(Channel child) {
                    child.pipeline().addLast(collector);
                    accepted.complete(null);
                }
            });
            accepted.get();
            assertThat(channel.config().setOption(ChannelOption.TCP_FASTOPEN_CONNECT, true))
                    .isTrue();
            assertThat(channel.config().setOption(ChannelOption.valueOf("UNHEARD_OF"), 1))
                    .isFalse();
            channel.config().setTcpNoDelay(false).setSoLinger(0);
            channel.close();
            assertThatThrownBy(collector.all::get)
                    .cause()
                    .isInstanceOf(SocketException.class)
                    .hasMessageStartingWith("Connection reset");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"pingpong -n 30 -s 100", "bw -n 70 -s 300000 -e"})
    void theCommandLineVerifiesThroughTheChannels(String words) throws Exception {
        assertThat(Cli.rows(Cli.run(Cli.quick(words + " --layer netty --verify"))))
                .singleElement()
                .matches(row -> row.get("verified").getAsBoolean()
                        && row.get("layer").getAsString().equals("netty"));
    }
}

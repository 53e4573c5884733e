package io.verbs4j.suite;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.util.ResourceLeakDetector;
import io.netty.util.ResourceLeakDetectorFactory;
import io.verbs4j.BufferPool;
import io.verbs4j.Device;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.Rdma;
import io.verbs4j.netty.RdmaChannelOption;
import io.verbs4j.netty.RegisteredByteBufAllocator;
import java.net.InetAddress;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Many connects and closes, under Netty's leak detector at paranoid. It needs a JVM in which no buffer has been made yet. */
@SuppressWarnings("FutureReturnValueIgnored") // Netty's chained futures
final class LeakTest {
    private static final int CONNECTIONS = Integer.getInteger("suite.connections", 10_000);
    private static final int AT_ONCE = 8;

    private final List<String> leaks = new CopyOnWriteArrayList<>();
    private final AtomicInteger cutWrites = new AtomicInteger();

    /** Echoes if asked to, and closes once it has had so many bytes. */
    private static final class Quitter extends ChannelInboundHandlerAdapter {
        private final boolean echoes;
        private int left;

        Quitter(boolean echoes, int bytes) {
            this.echoes = echoes;
            left = bytes;
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            ByteBuf bytes = (ByteBuf) message;
            left -= bytes.readableBytes();
            if (echoes) {
                context.writeAndFlush(bytes);
            } else {
                bytes.release();
            }
            if (left <= 0) {
                context.close();
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            context.close();
        }
    }

    private void recordLeaks() {
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.PARANOID);
        ResourceLeakDetectorFactory.setResourceLeakDetectorFactory(new ResourceLeakDetectorFactory() {
            @Override
            @SuppressWarnings("deprecation") // the abstract method
            public <T> ResourceLeakDetector<T> newResourceLeakDetector(Class<T> type, int interval, long most) {
                ResourceLeakDetector<T> detector = new ResourceLeakDetector<>(type, interval);
                detector.setLeakListener((resource, records) -> leaks.add(records));
                return detector;
            }
        });
    }

    @Test
    @Timeout(1200)
    void closesOfEveryKindLeaveNoLeakAndNothingPinned() throws Exception {
        recordLeaks();
        UnpooledByteBufAllocator plain = new UnpooledByteBufAllocator(true);
        try (Device device = Rdma.open()) {
            ProtectionDomain domain = device.newProtectionDomain();
            try (BufferPool pool = domain.bufferPool(256 << 20).build()) {
                churn(domain, plain, new RegisteredByteBufAllocator(pool));
                await("every registered buffer is back", () -> {
                    pool.trim();
                    return pool.pinnedBytes() == 0;
                });
            }
            await("nothing is pinned", () -> PinnedMemory.pinnedBytes() == 0);
        }
        await("every buffer is freed", () -> plain.metric().usedDirectMemory() == 0);
        assertThat(cutWrites).as("the writes that a close cut short").hasValueGreaterThan(CONNECTIONS / 100);

        // One leak on purpose shows that the detector has looked. Netty logs it as an error.
        plain.directBuffer(1).touch("on purpose");
        await("the detector reports", () -> {
            System.gc();
            plain.directBuffer(1).release();
            return leaks.stream().anyMatch(leak -> leak.contains("on purpose"));
        });
        assertThat(leaks).hasSize(1);
        System.out.println(CONNECTIONS + " connections, " + cutWrites + " closed in mid-write");
    }

    private void churn(ProtectionDomain domain, ByteBufAllocator plain, ByteBufAllocator registered) throws Exception {
        Random random = new Random(1);
        Channel server = Loops.server()
                .option(RdmaChannelOption.DOMAIN, domain)
                .childOption(ChannelOption.ALLOCATOR, plain)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel child) {
                        boolean quits = child.id().hashCode() % 4 == 0;
                        child.pipeline().addLast(new Quitter(true, quits ? 50_000 : Integer.MAX_VALUE));
                    }
                })
                .bind(InetAddress.getLoopbackAddress(), 0)
                .sync()
                .channel();
        Semaphore room = new Semaphore(AT_ONCE);
        for (int made = 0; made < CONNECTIONS; made++) {
            room.acquire();
            int length = random.nextInt(8) == 0 ? 1_500_000 : 1 + random.nextInt(30_000);
            Channel channel = Loops.client()
                    .option(RdmaChannelOption.DOMAIN, domain)
                    .option(ChannelOption.ALLOCATOR, plain)
                    .option(ChannelOption.SO_LINGER, random.nextInt(4) == 0 ? 0 : -1)
                    .handler(new Quitter(false, 1 + random.nextInt(length)))
                    .connect(server.localAddress())
                    .sync()
                    .channel();
            channel.closeFuture().addListener(closed -> room.release());
            ByteBuf bytes = (random.nextBoolean() ? plain : registered)
                    .directBuffer(length)
                    .writerIndex(length);
            channel.writeAndFlush(bytes).addListener(write -> cutWrites.addAndGet(write.isSuccess() ? 0 : 1));
            if (random.nextBoolean()) {
                channel.close();
            }
        }
        room.acquire(AT_ONCE);
        server.close().sync();
    }

    private static void await(String what, BooleanSupplier condition) throws InterruptedException {
        for (int wait = 0; !condition.getAsBoolean(); wait++) {
            assertThat(wait).as("tenths of a second until " + what).isLessThan(900);
            Thread.sleep(100);
        }
    }
}

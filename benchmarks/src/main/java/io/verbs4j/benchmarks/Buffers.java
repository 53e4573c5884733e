package io.verbs4j.benchmarks;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.PooledByteBufAllocator;
import io.verbs4j.BufferPool;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.netty.ByteBufRequests;
import io.verbs4j.netty.RegisteredByteBufAllocator;
import java.nio.ByteBuffer;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.infra.Blackhole;

/** Pooled and Netty buffers, with each safe default beside its unsafe twin. An allocation's result escapes, as it would in a program. */
public class Buffers {
    private static final int BYTES = 1024;

    @Benchmark
    public int postPooled(Lane lane, Pooled pooled) {
        lane.write(lane.sends, pooled.buffer);
        return lane.submitAndPoll();
    }

    @Benchmark
    public int postNetty(Lane lane, Pooled pooled) {
        Lane.accepted(pooled.requests.write(lane.sends, lane.nextToken(), pooled.message, lane.remote, 0));
        return lane.submitAndPoll();
    }

    @Benchmark
    public void poolAllocate(Pooled pooled, Blackhole sink) {
        try (RegisteredBuffer buffer = pooled.pool.allocate(BYTES)) {
            sink.consume(buffer);
        }
    }

    @Benchmark
    public void poolUnsafeAllocate(Pooled pooled, Blackhole sink) {
        try (RegisteredBuffer buffer = pooled.pool.unsafeAllocate(BYTES)) {
            sink.consume(buffer);
        }
    }

    /** It includes the collections that the pool asks for at its cap. */
    @Benchmark
    public void poolView(Pooled pooled, Blackhole sink) {
        try (RegisteredBuffer buffer = pooled.pool.unsafeAllocate(BYTES)) {
            sink.consume(buffer.view());
        }
    }

    @Benchmark
    public void poolUnsafeView(Pooled pooled, Blackhole sink) {
        try (RegisteredBuffer buffer = pooled.pool.unsafeAllocate(BYTES)) {
            sink.consume(buffer.unsafeView());
        }
    }

    @Benchmark
    public void poolRemote(Pooled pooled, Blackhole sink) {
        try (RegisteredBuffer buffer = pooled.pool.unsafeAllocate(BYTES)) {
            sink.consume(buffer.remote());
        }
    }

    @Benchmark
    public long putGetPooled(Pooled pooled) {
        return putAndGet(pooled.buffer);
    }

    @Benchmark
    public long putGetRegion(Lane lane) {
        return putAndGet(lane.buffer);
    }

    @Benchmark
    public long putGetUnsafeView(Pooled pooled) {
        return pooled.view.putLong(0, 42).getLong(8);
    }

    private static long putAndGet(RegisteredBuffer buffer) {
        buffer.putLong(0, 42);
        return buffer.getLong(8);
    }

    @Benchmark
    public boolean nettyAllocate(Pooled pooled, Blackhole sink) {
        return allocateAndRelease(pooled.allocator, sink);
    }

    @Benchmark
    public boolean nettyAllocateUnregistered(Unregistered netty, Blackhole sink) {
        return allocateAndRelease(netty.allocator, sink);
    }

    private static boolean allocateAndRelease(ByteBufAllocator allocator, Blackhole sink) {
        ByteBuf buffer = allocator.directBuffer(BYTES);
        sink.consume(buffer);
        return buffer.release();
    }

    /** A pool, and one buffer of each kind from it. */
    @State(Scope.Thread)
    public static class Pooled {
        final ByteBufRequests requests = new ByteBufRequests();
        BufferPool pool;
        ByteBufAllocator allocator;
        RegisteredBuffer buffer;
        ByteBuffer view;
        ByteBuf message;

        @Setup
        public void open(InstantDevice instant) {
            pool = instant.domain
                    .bufferPool(16 << 20)
                    .access(Access.REMOTE_READ)
                    .build();
            allocator = new RegisteredByteBufAllocator(pool);
            buffer = pool.allocate(Lane.BYTES);
            view = buffer.unsafeView();
            message = allocator.buffer(Lane.BYTES).writeZero(Lane.BYTES);
        }
    }

    /** Netty's pooled direct allocator at its best: with the thread cache that its own event loops have. */
    @State(Scope.Thread)
    public static class Unregistered {
        final ByteBufAllocator allocator = new PooledByteBufAllocator(
                true,
                PooledByteBufAllocator.defaultNumHeapArena(),
                PooledByteBufAllocator.defaultNumDirectArena(),
                PooledByteBufAllocator.defaultPageSize(),
                PooledByteBufAllocator.defaultMaxOrder(),
                PooledByteBufAllocator.defaultSmallCacheSize(),
                PooledByteBufAllocator.defaultNormalCacheSize(),
                true);
    }
}

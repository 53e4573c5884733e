package io.verbs4j.netty;

import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import io.netty.buffer.UnpooledHeapByteBuf;
import io.verbs4j.BufferPool;
import java.util.Objects;

/**
 * A Netty allocator whose direct buffers come from a {@link BufferPool}, so that {@link ByteBufRequests} can post them
 * without a copy. Only the methods with {@code heap} in their names give unregistered memory. Allocation and growth fail
 * as {@link BufferPool#allocate} does. Like Netty's own pooled buffers, they are not zeroed.
 *
 * <p>Thread-safe. It does not own the pool; once that is closed, its buffers throw when they are read or written.
 */
@SuppressWarnings("exports") // see module-info
public final class RegisteredByteBufAllocator extends AbstractByteBufAllocator {
    private final BufferPool pool;

    /** Creates an allocator over a pool. */
    public RegisteredByteBufAllocator(BufferPool pool) {
        super(true);
        this.pool = Objects.requireNonNull(pool);
    }

    /** Returns the pool. */
    public BufferPool pool() {
        return pool;
    }

    @Override
    public boolean isDirectBufferPooled() {
        return true;
    }

    @Override
    protected ByteBuf newDirectBuffer(int initialCapacity, int maxCapacity) {
        return toLeakAwareBuffer(new RegisteredByteBuf(this, initialCapacity, maxCapacity));
    }

    /** Shows a buffer to Netty's leak detector, which only an allocator can. */
    static ByteBuf watchedForLeaks(ByteBuf buffer) {
        return toLeakAwareBuffer(buffer);
    }

    @Override
    protected ByteBuf newHeapBuffer(int initialCapacity, int maxCapacity) {
        return new UnpooledHeapByteBuf(this, initialCapacity, maxCapacity);
    }

    // Netty falls back to the heap in these five when it cannot free direct memory of its own.

    @Override
    public ByteBuf buffer() {
        return directBuffer();
    }

    @Override
    public ByteBuf buffer(int initialCapacity) {
        return directBuffer(initialCapacity);
    }

    @Override
    public ByteBuf buffer(int initialCapacity, int maxCapacity) {
        return directBuffer(initialCapacity, maxCapacity);
    }

    @Override
    public CompositeByteBuf compositeBuffer() {
        return compositeDirectBuffer();
    }

    @Override
    public CompositeByteBuf compositeBuffer(int maxNumComponents) {
        return compositeDirectBuffer(maxNumComponents);
    }

    /** A composite with a limit copies its components into one when it is passed, while the device may write to them. */
    @Override
    public CompositeByteBuf compositeDirectBuffer() {
        return compositeDirectBuffer(Integer.MAX_VALUE);
    }

    @Override
    public String toString() {
        return "Netty allocator over " + pool;
    }
}

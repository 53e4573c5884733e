package io.verbs4j.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.verbs4j.internal.transport.Chunk;
import io.verbs4j.internal.transport.Link;

/**
 * A received frame that a link has lent to the pipeline, which sees only a slice of it. Any thread may release it, also after
 * the channel's close, but not while it holds the lock of another link.
 */
final class ReceivedByteBuf extends SlotByteBuf {
    private final ByteBufAllocator allocator;
    private final Link link;
    private final Chunk chunk;

    ReceivedByteBuf(ByteBufAllocator allocator, Link link, Chunk chunk, int length) {
        super(chunk.buffer(), length);
        this.allocator = allocator;
        this.link = link;
        this.chunk = chunk;
        link.resources().retain();
    }

    @Override
    protected void deallocate() {
        link.lock.lock();
        try {
            link.giveBack(chunk);
        } finally {
            link.lock.unlock();
            link.resources().ownerDone();
        }
    }

    @Override
    public int capacity() {
        return maxCapacity();
    }

    @Override
    public ByteBuf capacity(int newCapacity) {
        throw new UnsupportedOperationException("a received buffer cannot change its capacity");
    }

    /** A copy can grow, as that of a socket's buffer can. */
    @Override
    public ByteBuf copy(int index, int length) {
        checkIndex(index, length);
        return allocator.directBuffer(length).writeBytes(this, index, length);
    }

    @Override
    public ByteBufAllocator alloc() {
        return allocator;
    }
}

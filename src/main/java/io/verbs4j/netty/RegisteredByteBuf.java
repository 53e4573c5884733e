package io.verbs4j.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.verbs4j.BufferPool;
import io.verbs4j.RegisteredBuffer;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;

/**
 * A Netty buffer over a pooled one. It is never recycled, so a reference that outlives the release always throws. Requests
 * hold the pooled buffer rather than this one's count, because growth moves to another. As with Netty's own pools, the
 * indices guard what the slot's last user left, and the reference count guards the NIO views.
 */
final class RegisteredByteBuf extends SlotByteBuf {
    private final RegisteredByteBufAllocator allocator;
    private int capacity;

    /** Whether it was given to a receive or a read, which may not have completed. */
    private boolean targeted;

    RegisteredByteBuf(RegisteredByteBufAllocator allocator, int capacity, int maxCapacity) {
        super(borrow(allocator.pool(), capacity), maxCapacity);
        this.allocator = allocator;
        this.capacity = capacity;
    }

    /** Takes the whole slot, to grow into. */
    private static RegisteredBuffer borrow(BufferPool pool, int capacity) {
        return pool.unsafeAllocate(pool.slotSize(capacity));
    }

    /** Returns the slot for a request that reads it. */
    RegisteredBuffer asSource() {
        if (targeted && !slot.isInUse()) {
            targeted = false;
        }
        return slot;
    }

    /** Returns the slot for a request that writes to it. */
    RegisteredBuffer asTarget() {
        targeted = true;
        return slot;
    }

    @Override
    protected void deallocate() {
        slot.close();
    }

    @Override
    public int capacity() {
        return capacity;
    }

    @Override
    public ByteBuf capacity(int newCapacity) {
        checkNewCapacity(newCapacity);
        if (allocator.pool().slotSize(newCapacity) != slot.length()) {
            if (targeted && slot.isInUse()) {
                throw new IllegalStateException(
                        "cannot change the capacity of " + this + " to " + newCapacity
                                + " while a receive or a read may write to it; wait for its completion, or allocate more at first");
            }
            ByteBuffer kept = slot.unsafeView(0, Math.min(capacity, newCapacity));
            RegisteredBuffer next = borrow(allocator.pool(), newCapacity);
            try {
                next.putBytes(0, kept);
            } catch (RuntimeException | Error e) {
                next.close();
                throw e;
            }
            targeted = false;
            slot.close();
            slot = next;
        }
        capacity = newCapacity;
        trimIndicesToCapacity(newCapacity);
        return this;
    }

    @Override
    public ByteBuf discardReadBytes() {
        if (readerIndex() > 0 && slot.isInUse()) {
            throw new IllegalStateException(
                    "cannot move the bytes of " + this + " while a request uses them; wait for its completion");
        }
        return super.discardReadBytes();
    }

    @Override
    public ByteBuf discardSomeReadBytes() {
        ensureAccessible();
        return slot.isInUse() ? this : super.discardSomeReadBytes();
    }

    @Override
    public ByteBufAllocator alloc() {
        return allocator;
    }

    @Override
    public ByteBuf getBytes(int index, OutputStream out, int length) throws IOException {
        if (out instanceof SegmentFinder.Gatherer gatherer) {
            checkIndex(index, length);
            gatherer.found(asSource(), index, length);
            return this;
        }
        return super.getBytes(index, out, length);
    }

    @Override
    public int setBytes(int index, InputStream in, int length) throws IOException {
        if (in instanceof SegmentFinder.Scatterer scatterer) {
            checkIndex(index, length);
            scatterer.found(asTarget(), index, length);
            return length;
        }
        return super.setBytes(index, in, length);
    }
}

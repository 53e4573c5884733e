package io.verbs4j.internal.pool;

import java.nio.ByteBuffer;
import java.util.List;

/**
 * Registered memory that a pool cuts into equal slots.
 *
 * @param <B> the type of the buffers that are lent
 */
public interface Slab<B> {
    /** Makes the buffer for a slot. It must have no other effect, since the buffer is dropped if the slot is taken. */
    B newBuffer(SlotStack<B> stack, int slot, long offset, long length);

    /** Receives all stacks of the slab, before any of them lends. */
    void divided(List<SlotStack<B>> stacks);

    long length();

    boolean isOpen();

    /** Returns a view of a range, for checked mode. The slab is open, and a slot of it is lent or it is new. */
    ByteBuffer view(long offset, int length);

    /** Unpins and frees the slab, and closes what is lent of it. It can be repeated. */
    void close();
}

package io.verbs4j;

import io.verbs4j.internal.os.Memory;
import io.verbs4j.internal.pool.SlotStack;
import io.verbs4j.model.RemoteBuffer;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Registered memory that requests can use: a whole {@link MemoryRegion}, or a buffer lent by a pool. Offsets are checked,
 * and numbers are little-endian, as the results of atomics are. The buffer of a dma-buf or of the address space is for
 * requests only, and every read, write and view of it throws.
 *
 * <p>Any thread may use it. Touching bytes that a request in flight or a peer is using is a data race: it cannot crash,
 * but the bytes are undefined, except for the acquiring reads and releasing writes. After the close every access throws,
 * and one that races the close either throws or is done before the memory goes to anybody else.
 */
public final class RegisteredBuffer extends BufferLifetime implements AutoCloseable {
    private static final int CHUNK = 1 << 30;
    private static final VarHandle INTS = MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
    private static final VarHandle LONGS = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    /** Makes the buffer of a whole region, or, with a stack, that of a slot. */
    RegisteredBuffer(MemoryRegion region, long start, long length, @Nullable SlotStack<?> stack, int slot) {
        super(region, start, length, stack, slot);
    }

    /** Returns the length in bytes. */
    public long length() {
        return length;
    }

    /** Returns the address of the first byte. */
    public long address() {
        return address;
    }

    /** Returns the protection domain whose queues can use the buffer. */
    public ProtectionDomain domain() {
        return region.domain;
    }

    /**
     * Describes the buffer for a peer. The key opens this buffer alone, until it is closed. For a pooled buffer, the first
     * call registers it anew, which takes microseconds and counts as pinned, and the close deregisters it.
     *
     * @throws IllegalStateException if it was registered, or its pool was built, without a remote right
     */
    public RemoteBuffer remote() {
        holdOrThrow();
        try {
            PoolSlab slab = region.slab;
            return slab == null ? region.remote() : slab.remote(this, loan());
        } finally {
            drop();
        }
    }

    /** Reads a byte. */
    public byte getByte(long offset) {
        long at = at(offset, Byte.BYTES);
        boolean held = beginAccess(false);
        try {
            return window(at).get(Memory.index(at));
        } finally {
            endAccess(held);
        }
    }

    /** Reads two bytes. */
    public short getShort(long offset) {
        long at = at(offset, Short.BYTES);
        boolean held = beginAccess(false);
        try {
            return window(at).getShort(Memory.index(at));
        } finally {
            endAccess(held);
        }
    }

    /** Reads four bytes. */
    public int getInt(long offset) {
        long at = at(offset, Integer.BYTES);
        boolean held = beginAccess(false);
        try {
            return window(at).getInt(Memory.index(at));
        } finally {
            endAccess(held);
        }
    }

    /** Reads eight bytes. */
    public long getLong(long offset) {
        long at = at(offset, Long.BYTES);
        boolean held = beginAccess(false);
        try {
            return window(at).getLong(Memory.index(at));
        } finally {
            endAccess(held);
        }
    }

    /** Writes a byte. */
    public void putByte(long offset, byte value) {
        long at = at(offset, Byte.BYTES);
        boolean held = beginAccess(true);
        try {
            writableWindow(at).put(Memory.index(at), value);
        } finally {
            endAccess(held);
        }
    }

    /** Writes two bytes. */
    public void putShort(long offset, short value) {
        long at = at(offset, Short.BYTES);
        boolean held = beginAccess(true);
        try {
            writableWindow(at).putShort(Memory.index(at), value);
        } finally {
            endAccess(held);
        }
    }

    /** Writes four bytes. */
    public void putInt(long offset, int value) {
        long at = at(offset, Integer.BYTES);
        boolean held = beginAccess(true);
        try {
            writableWindow(at).putInt(Memory.index(at), value);
        } finally {
            endAccess(held);
        }
    }

    /** Writes eight bytes. */
    public void putLong(long offset, long value) {
        long at = at(offset, Long.BYTES);
        boolean held = beginAccess(true);
        try {
            writableWindow(at).putLong(Memory.index(at), value);
        } finally {
            endAccess(held);
        }
    }

    /**
     * Reads eight bytes afresh and in one piece, before any later access: for watching a flag that a peer writes. Once it
     * shows the flag, the peer's <em>earlier writes</em> on the same queue pair are visible too, unless the memory has
     * {@code RELAXED_ORDERING}. The other bytes of the <em>same</em> write may not be.
     *
     * @throws IllegalArgumentException if the address is not a multiple of 8
     */
    public long getLongAcquire(long offset) {
        long at = aligned(offset, Long.BYTES);
        boolean held = beginAccess(false);
        try {
            return (long) LONGS.getAcquire(window(at), Memory.index(at));
        } finally {
            endAccess(held);
        }
    }

    /**
     * Writes eight bytes in one piece, after every earlier access: for a flag that a peer or another thread reads.
     *
     * @throws IllegalArgumentException if the address is not a multiple of 8
     */
    public void putLongRelease(long offset, long value) {
        long at = aligned(offset, Long.BYTES);
        boolean held = beginAccess(true);
        try {
            LONGS.setRelease(writableWindow(at), Memory.index(at), value);
        } finally {
            endAccess(held);
        }
    }

    /** Reads four bytes, whose address must be a multiple of 4, as {@link #getLongAcquire} does eight. */
    public int getIntAcquire(long offset) {
        long at = aligned(offset, Integer.BYTES);
        boolean held = beginAccess(false);
        try {
            return (int) INTS.getAcquire(window(at), Memory.index(at));
        } finally {
            endAccess(held);
        }
    }

    /** Writes four bytes, whose address must be a multiple of 4, as {@link #putLongRelease} does eight. */
    public void putIntRelease(long offset, int value) {
        long at = aligned(offset, Integer.BYTES);
        boolean held = beginAccess(true);
        try {
            INTS.setRelease(writableWindow(at), Memory.index(at), value);
        } finally {
            endAccess(held);
        }
    }

    /** Returns a copy of a range. */
    public byte[] getBytes(long offset, int count) {
        at(offset, count);
        byte[] bytes = new byte[count];
        getBytes(offset, bytes, 0, count);
        return bytes;
    }

    /** Copies a range into an array. */
    public void getBytes(long offset, byte[] target, int targetOffset, int count) {
        long at = at(offset, count);
        Objects.checkFromIndexSize(targetOffset, count, target.length);
        holdOrThrow();
        try {
            for (long done = 0; done < count; done += CHUNK) {
                window(at + done).get(Memory.index(at + done), target, targetOffset + (int) done, part(count, done));
            }
        } finally {
            endAccess(true);
        }
    }

    /** Copies an array in. */
    public void putBytes(long offset, byte[] source) {
        putBytes(offset, source, 0, source.length);
    }

    /** Copies part of an array in. */
    public void putBytes(long offset, byte[] source, int sourceOffset, int count) {
        long at = at(offset, count);
        Objects.checkFromIndexSize(sourceOffset, count, source.length);
        holdOrThrow();
        try {
            for (long done = 0; done < count; done += CHUNK) {
                writableWindow(at + done)
                        .put(Memory.index(at + done), source, sourceOffset + (int) done, part(count, done));
            }
        } finally {
            endAccess(true);
        }
    }

    /** Fills the remaining bytes of a {@code ByteBuffer} from an offset, and advances its position. */
    public void getBytes(long offset, ByteBuffer target) {
        copy(offset, target, false);
    }

    /** Copies the remaining bytes of a {@code ByteBuffer} in, and advances its position. */
    public void putBytes(long offset, ByteBuffer source) {
        copy(offset, source, true);
    }

    private void copy(long offset, ByteBuffer other, boolean inwards) {
        int position = other.position();
        int count = other.remaining();
        long at = at(offset, count);
        holdOrThrow();
        try {
            for (long done = 0; done < count; done += CHUNK) {
                if (inwards) {
                    writableWindow(at + done)
                            .put(Memory.index(at + done), other, position + (int) done, part(count, done));
                } else {
                    other.put(position + (int) done, window(at + done), Memory.index(at + done), part(count, done));
                }
            }
        } finally {
            endAccess(true);
        }
        other.position(position + count);
    }

    /**
     * Reads once from a channel into a range. The JDK's own channels read straight into the buffer.
     *
     * @return the number of bytes read, which may be fewer than {@code count}, or -1 at the end of the stream
     */
    public int readFrom(ReadableByteChannel channel, long offset, int count) throws IOException {
        return ChannelCopies.read(channel, this, at(offset, count), count);
    }

    /**
     * Writes a range to a channel once. The JDK's own channels write straight from the buffer.
     *
     * @return the number of bytes written, which may be fewer than {@code count}
     */
    public int writeTo(WritableByteChannel channel, long offset, int count) throws IOException {
        return ChannelCopies.write(channel, this, at(offset, count), count);
    }

    /** Returns a new little-endian view of the whole buffer; see {@link #view(long, long)}. */
    public ByteBuffer view() {
        return view(0, length);
    }

    /**
     * Returns a new little-endian view of a range. It never shows another user's bytes. After the close, a view of a
     * region's own memory reads zeros. The slot of a pooled buffer is lent again only once the collector has found its
     * views unreachable, so prefer the copying methods for short loans. In a region of 2 GiB or more, a view of over
     * 1 GiB may be refused.
     */
    public ByteBuffer view(long offset, long count) {
        if (!isPooled()) {
            return unsafeView(offset, count);
        }
        at(offset, count);
        holdOrThrow();
        try {
            return loanView().slice((int) offset, (int) count).order(ByteOrder.LITTLE_ENDIAN);
        } finally {
            drop();
        }
    }

    /** Returns a view of the whole buffer that does not keep its slot; see {@link #unsafeView(long, long)}. */
    public ByteBuffer unsafeView() {
        return unsafeView(0, length);
    }

    /**
     * Returns a view as {@link #view(long, long)} does, but one that does not keep a pooled buffer's slot. The caller must
     * not use it after the close, when it shows and changes the next user's bytes. It cannot crash the JVM.
     */
    public ByteBuffer unsafeView(long offset, long count) {
        long at = at(offset, count);
        holdOrThrow();
        try {
            return region.memory.view(at, count);
        } finally {
            drop();
        }
    }

    /** Says whether a pool lent the buffer. Closing any other closes its whole region. */
    public boolean isPooled() {
        return stack != null;
    }

    /** Says whether the buffer can still be read and written. */
    public boolean isOpen() {
        return isAccessible();
    }

    /**
     * Says whether a request that has not completed, or another thread's copy, is using a pooled buffer.
     *
     * @throws IllegalStateException if the buffer is a region's, whose requests are not counted
     */
    public boolean isInUse() {
        if (!isPooled()) {
            throw new IllegalStateException(this + " is not pooled, so its requests are not counted");
        }
        return isHeld();
    }

    /**
     * Gives a pooled buffer back and revokes its remote key, or closes the region of any other. The slot is lent again
     * once no request, copy, view or window can reach it. It may be called more than once.
     */
    @Override
    public void close() {
        if (stack == null) {
            region.close();
        } else {
            closeLoan(stack);
        }
    }

    private long aligned(long offset, int size) {
        long at = at(offset, size);
        if (((address + offset) & (size - 1)) != 0) {
            throw new IllegalArgumentException("offset " + offset + " of " + this + " is not aligned to " + size
                    + " bytes, so an access there would not be atomic");
        }
        return at;
    }

    private static int part(int count, long done) {
        return (int) Math.min(CHUNK, count - done);
    }

    @Override
    public String toString() {
        return stack == null
                ? region.toString()
                : "buffer of " + length + " bytes from pool \"" + region.name() + "\" on " + region.entry.device();
    }
}

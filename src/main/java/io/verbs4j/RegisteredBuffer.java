package io.verbs4j;

import io.verbs4j.internal.base.CheckedMode;
import io.verbs4j.internal.base.Handles;
import io.verbs4j.internal.os.Memory;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Registered memory that requests can use: a whole {@link MemoryRegion}, or a buffer lent by a pool. Offsets are checked,
 * and numbers are little-endian, as the results of atomics are.
 *
 * <p>Any thread may use it. Touching bytes that a request in flight or a peer is using is a data race: it cannot crash,
 * but the bytes are undefined. After the close every access throws. A pooled buffer that is closed in flight goes back to
 * its pool only after its last callback.
 */
public final class RegisteredBuffer implements AutoCloseable {
    /** Whoever lent a buffer. */
    interface Lender {
        /** Called once, on any thread, when the buffer is closed and no request holds it. Must not take a device's lock. */
        void takeBack(RegisteredBuffer buffer);
    }

    private static final int CLOSED = Integer.MIN_VALUE;
    private static final int CHUNK = 1 << 30;
    private static final VarHandle STATE = Handles.field(MethodHandles.lookup(), "state", int.class);

    final MemoryRegion region;
    final long start;
    final long address;
    final long length;
    final int localKey;
    final boolean writable;
    final @Nullable Lender lender;

    /** The lender's number for it. */
    final char slot;

    /**
     * The domain, for as long as a request needs no hold and no further check. It is read without synchronisation:
     * a request that races with the close carries a dead key, which the device refuses.
     */
    @Nullable
    ProtectionDomain postableIn;

    /** Of a pooled buffer: {@link #CLOSED}, plus the number of requests that hold it. */
    private volatile int state;

    @Nullable
    Throwable closedAt;

    RegisteredBuffer(MemoryRegion region, long start, long length, @Nullable Lender lender, char slot) {
        this.slot = slot;
        this.region = region;
        this.start = start;
        this.length = length;
        this.lender = lender;
        address = region.memory.address() + start;
        localKey = region.localKey;
        writable = region.writable;
        postableIn = lender == null ? region.domain : null;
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
     * Describes the buffer for a peer.
     *
     * @throws IllegalStateException if it was registered without a remote right
     */
    public RemoteBuffer remote() {
        at(0, 0);
        RemoteBuffer remote = RemoteBuffer.of(address, length, region.remoteKey(), region.access());
        if (!remote.allows(Access.REMOTE_READ)
                && !remote.allows(Access.REMOTE_WRITE)
                && !remote.allows(Access.REMOTE_ATOMIC)) {
            throw new IllegalStateException(
                    this + " has no remote right; register it with REMOTE_READ or REMOTE_WRITE");
        }
        return remote;
    }

    /** Reads a byte. */
    public byte getByte(long offset) {
        long at = at(offset, Byte.BYTES);
        return region.memory.window(at).get(Memory.index(at));
    }

    /** Reads two bytes. */
    public short getShort(long offset) {
        long at = at(offset, Short.BYTES);
        return region.memory.window(at).getShort(Memory.index(at));
    }

    /** Reads four bytes. */
    public int getInt(long offset) {
        long at = at(offset, Integer.BYTES);
        return region.memory.window(at).getInt(Memory.index(at));
    }

    /** Reads eight bytes. */
    public long getLong(long offset) {
        long at = at(offset, Long.BYTES);
        return region.memory.window(at).getLong(Memory.index(at));
    }

    /** Reads eight bytes afresh, and before any later access: for watching a flag that a peer writes. */
    public long getLongAcquire(long offset) {
        long value = getLong(offset);
        VarHandle.acquireFence();
        return value;
    }

    /** Writes a byte. */
    public void putByte(long offset, byte value) {
        long at = at(offset, Byte.BYTES);
        region.memory.window(at).put(Memory.index(at), value);
    }

    /** Writes two bytes. */
    public void putShort(long offset, short value) {
        long at = at(offset, Short.BYTES);
        region.memory.window(at).putShort(Memory.index(at), value);
    }

    /** Writes four bytes. */
    public void putInt(long offset, int value) {
        long at = at(offset, Integer.BYTES);
        region.memory.window(at).putInt(Memory.index(at), value);
    }

    /** Writes eight bytes. */
    public void putLong(long offset, long value) {
        long at = at(offset, Long.BYTES);
        region.memory.window(at).putLong(Memory.index(at), value);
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
        for (long done = 0; done < count; done += CHUNK) {
            int part = (int) Math.min(CHUNK, count - done);
            region.memory.window(at + done).get(Memory.index(at + done), target, targetOffset + (int) done, part);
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
        for (long done = 0; done < count; done += CHUNK) {
            int part = (int) Math.min(CHUNK, count - done);
            region.memory.window(at + done).put(Memory.index(at + done), source, sourceOffset + (int) done, part);
        }
    }

    /** Returns a new little-endian view of the whole buffer; see {@link #view(long, long)}. */
    public ByteBuffer view() {
        return view(0, length);
    }

    /**
     * Returns a new little-endian view of a range. A view cannot be revoked. After the close it cannot crash, but it
     * reads zeros if the memory was the region's own, and the next user's data if the buffer was pooled. In a region of
     * 2 GiB or more, a view of over 1 GiB may be refused.
     */
    public ByteBuffer view(long offset, long count) {
        return region.memory.view(at(offset, count), count);
    }

    /** Says whether a pool lent the buffer. Closing any other closes its whole region. */
    public boolean isPooled() {
        return lender != null;
    }

    /** Says whether the buffer can still be read and written. */
    public boolean isOpen() {
        return state >= 0 && region.isAccessible();
    }

    /** Gives a pooled buffer back, or closes the region of any other. It may be called more than once. */
    @Override
    public void close() {
        if (lender == null) {
            region.close();
            return;
        }
        if (CheckedMode.ON && state >= 0) {
            closedAt = CheckedMode.site("closed here");
        }
        if ((int) STATE.getAndBitwiseOr(this, CLOSED) == 0) {
            lender.takeBack(this);
        }
    }

    /** Checks a range, and returns where it starts in the region. */
    private long at(long offset, long count) {
        if (!isOpen()) {
            throw notOpen();
        }
        return start + Objects.checkFromIndexSize(offset, count, length);
    }

    RuntimeException notOpen() {
        return state < 0 ? new IllegalStateException(this + " is closed", closedAt) : region.notOpen();
    }

    void stopPosting() {
        postableIn = null;
    }

    /** Keeps a pooled buffer from being lent again until {@link #release}. False if it is closed. */
    boolean hold() {
        if (!region.isOpen()) {
            return false;
        }
        for (int seen = state; seen >= 0; seen = state) {
            if (lender == null || STATE.compareAndSet(this, seen, seen + 1)) {
                return true;
            }
        }
        return false;
    }

    void release() {
        if (lender != null && (int) STATE.getAndAdd(this, -1) == CLOSED + 1) {
            lender.takeBack(this);
        }
    }

    /** Like {@link #release}, for a request whose callback was dropped with its completion queue. */
    void releaseWithoutCallback() {
        release();
    }

    /** Copies a checked range of at most 1 GiB into a direct buffer. */
    void copyTo(long offset, ByteBuffer target, int targetIndex, int count) {
        long at = start + offset;
        ByteBuffer source = region.memory.window(at);
        int index = Memory.index(at);
        if (count == Long.BYTES) {
            target.putLong(targetIndex, source.getLong(index));
        } else {
            target.put(targetIndex, source, index, count);
        }
    }

    @Override
    public String toString() {
        return lender == null
                ? region.toString()
                : "buffer of " + length + " bytes from pool \"" + region.name() + "\" on " + region.entry.device();
    }
}

package io.verbs4j.model;

import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A range of a peer's memory, with the key that opens it. Immutable.
 *
 * <p>The range and rights here let mistakes be refused before they are posted. They protect nothing: the key opens the
 * whole region or window that it belongs to.
 *
 * <p>The encoding is big-endian: {@code 'V' 'R'}, version 1, rights (1 read, 2 write, 4 atomic), key (4 bytes), address
 * (8), length (8).
 */
public final class RemoteBuffer {
    /** The size of the encoding. */
    public static final int BYTES = 24;

    private static final int READ = 1;
    private static final int WRITE = 2;
    private static final int ATOMIC = 4;
    private static final int ALL = READ | WRITE | ATOMIC;

    private final long address;
    private final long length;
    private final int key;
    private final int rights;

    private RemoteBuffer(long address, long length, int key, int rights) {
        if (length < 0 || Long.compareUnsigned(address + length, address) < 0) {
            throw new IllegalArgumentException(
                    "a remote buffer of " + length + " bytes at 0x" + Long.toHexString(address) + " is impossible");
        }
        this.address = address;
        this.length = length;
        this.key = key;
        this.rights = rights;
    }

    /** Describes memory of a peer that does not use verbs4j. Its rights are left for the peer to check. */
    public static RemoteBuffer of(long address, long length, int key) {
        return new RemoteBuffer(address, length, key, ALL);
    }

    /** Describes memory whose rights are known. Rights that are not remote ones are ignored. */
    public static RemoteBuffer of(long address, long length, int key, Set<Access> access) {
        int rights = 0;
        for (Access right : access) {
            rights |= bit(right);
        }
        return new RemoteBuffer(address, length, key, rights);
    }

    /**
     * Reads what {@link #toBytes()} wrote. Zeros may follow, as in private data.
     *
     * @throws IllegalArgumentException if the bytes are anything else
     */
    public static RemoteBuffer fromBytes(byte[] bytes) {
        ByteBuffer in = Values.afterHeader("RemoteBuffer", 'R', BYTES, bytes);
        int rights = Values.inRange("the rights of a RemoteBuffer", in.get(), 0, ALL);
        int key = in.getInt();
        return new RemoteBuffer(in.getLong(), in.getLong(), key, rights);
    }

    /** Returns the encoding, which is the same on every system. */
    public byte[] toBytes() {
        return Values.header('R', BYTES)
                .put((byte) rights)
                .putInt(key)
                .putLong(address)
                .putLong(length)
                .array();
    }

    /** Returns a part of this range. */
    public RemoteBuffer slice(long offset, long length) {
        Objects.checkFromIndexSize(offset, length, this.length);
        return new RemoteBuffer(address + offset, length, key, rights);
    }

    /** Returns the address in the peer's memory, unsigned. */
    public long address() {
        return address;
    }

    /** Returns the length in bytes. */
    public long length() {
        return length;
    }

    /** Returns the remote key (rkey), unsigned. */
    public int key() {
        return key;
    }

    /** Says whether the peer granted a remote right. */
    public boolean allows(Access right) {
        return (rights & bit(right)) != 0;
    }

    // Comparisons fold to a constant on the hot path, which a switch over an enum does not.
    private static int bit(Access right) {
        if (right == Access.REMOTE_READ) {
            return READ;
        }
        if (right == Access.REMOTE_WRITE) {
            return WRITE;
        }
        return right == Access.REMOTE_ATOMIC ? ATOMIC : 0;
    }

    @Override
    @SuppressWarnings("exports") // see module-info
    public boolean equals(@Nullable Object other) {
        return other instanceof RemoteBuffer that
                && address == that.address
                && length == that.length
                && key == that.key
                && rights == that.rights;
    }

    @Override
    public int hashCode() {
        return Objects.hash(address, length, key, rights);
    }

    /** Describes the range. The key is left out, since logs are read more widely than memory should be. */
    @Override
    public String toString() {
        return "remote buffer of " + length + " bytes at 0x" + Long.toHexString(address);
    }
}

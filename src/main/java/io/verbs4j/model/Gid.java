package io.verbs4j.model;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A 128-bit global identifier. On RoCE it is one of the port's IP addresses. Immutable. */
public final class Gid {
    /** The GID of all zeros, which stands for none. */
    public static final Gid NONE = new Gid(0, 0);

    static final int BYTES = 16;
    private static final long IPV4_PREFIX = 0xffffL << 32;

    private final long high;
    private final long low;

    private Gid(long high, long low) {
        this.high = high;
        this.low = low;
    }

    /** Returns the GID made of 16 bytes in wire order. */
    public static Gid of(byte[] bytes) {
        if (bytes.length != BYTES) {
            throw new IllegalArgumentException("a GID has 16 bytes, not " + bytes.length);
        }
        ByteBuffer in = ByteBuffer.wrap(bytes);
        return new Gid(in.getLong(), in.getLong());
    }

    /** Returns the RoCE GID of an IP address. */
    public static Gid of(InetAddress address) {
        byte[] bytes = address.getAddress();
        return bytes.length == BYTES
                ? of(bytes)
                : new Gid(
                        0,
                        IPV4_PREFIX
                                | Integer.toUnsignedLong(ByteBuffer.wrap(bytes).getInt()));
    }

    /** Returns the 16 bytes in wire order. */
    public byte[] toBytes() {
        return ByteBuffer.allocate(BYTES).putLong(high).putLong(low).array();
    }

    /** Returns the GID as an IP address: IPv4 if it is IPv4-mapped, else IPv6. */
    public InetAddress toInetAddress() {
        try {
            return InetAddress.getByAddress(toBytes());
        } catch (UnknownHostException e) {
            throw new AssertionError(e);
        }
    }

    /** Says whether this is an IPv4-mapped address. */
    public boolean isIpv4() {
        return high == 0 && (low >>> 32) == 0xffff;
    }

    /** Says whether this is in {@code fe80::/10} or {@code 169.254.0.0/16}. */
    public boolean isLinkLocal() {
        return toInetAddress().isLinkLocalAddress();
    }

    @Override
    @SuppressWarnings("exports") // see module-info
    public boolean equals(@Nullable Object other) {
        return other instanceof Gid that && high == that.high && low == that.low;
    }

    @Override
    public int hashCode() {
        return Long.hashCode(high * 31 + low);
    }

    /** Returns the GID written as an IPv6 address, such as {@code ::ffff:192.0.2.1}. */
    @Override
    public String toString() {
        return (isIpv4() ? "::ffff:" : "") + toInetAddress().getHostAddress();
    }
}

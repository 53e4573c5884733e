package io.verbs4j.internal.os;

import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Writes and reads {@code sockaddr_in} and {@code sockaddr_in6}, which differ between systems only in one number. */
public final class SocketAddresses {
    public static final int SIZE = 28;

    private static final int IPV4 = 2;
    private static final int PORT = 2;
    private static final int IPV4_ADDRESS = 4;
    private static final int IPV6_ADDRESS = 8;
    private static final int IPV6_SCOPE = 24;

    private SocketAddresses() {}

    public static byte[] encode(InetSocketAddress address, int ipv6Family) {
        ByteBuffer out = ByteBuffer.allocate(SIZE).putShort(PORT, (short) address.getPort());
        out.order(ByteOrder.nativeOrder());
        if (address.getAddress() instanceof Inet6Address ipv6) {
            out.putShort(0, (short) ipv6Family)
                    .put(IPV6_ADDRESS, ipv6.getAddress())
                    .putInt(IPV6_SCOPE, ipv6.getScopeId());
        } else {
            out.putShort(0, (short) IPV4).put(IPV4_ADDRESS, address.getAddress().getAddress());
        }
        return out.array();
    }

    public static InetSocketAddress decode(byte[] bytes) {
        ByteBuffer in = ByteBuffer.wrap(bytes);
        int port = in.getChar(PORT);
        in.order(ByteOrder.nativeOrder());
        try {
            byte[] host = in.getShort(0) == IPV4
                    ? Arrays.copyOfRange(bytes, IPV4_ADDRESS, IPV4_ADDRESS + 4)
                    : Arrays.copyOfRange(bytes, IPV6_ADDRESS, IPV6_SCOPE);
            int scope = host.length == 4 ? 0 : in.getInt(IPV6_SCOPE);
            return new InetSocketAddress(
                    scope == 0 ? InetAddress.getByAddress(host) : Inet6Address.getByAddress(null, host, scope), port);
        } catch (UnknownHostException e) {
            throw new AssertionError(e);
        }
    }

    /** Returns {@code host:port} for a message, without a name look-up. */
    public static String text(InetSocketAddress address) {
        String host = address.getHostString();
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
    }
}

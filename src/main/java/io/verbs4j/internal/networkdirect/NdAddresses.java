package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.os.SocketAddresses;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Passes and reads socket addresses. */
final class NdAddresses {
    private static final int AF_INET = 2; // C: AF_INET
    private static final int AF_INET6 = 23; // C: AF_INET6
    private static final int IPV4_SIZE = 16; // C: sizeof(SOCKADDR_IN)
    private static final int COUNT = 0; // C: SOCKET_ADDRESS_LIST.iAddressCount
    private static final int FIRST_ENTRY = 8; // C: SOCKET_ADDRESS_LIST.Address
    private static final int ENTRY_SIZE = 16; // C: sizeof(SOCKET_ADDRESS)
    private static final int ENTRY_POINTER = 0; // C: SOCKET_ADDRESS.lpSockaddr
    private static final int ENTRY_LENGTH = 8; // C: SOCKET_ADDRESS.iSockaddrLength

    private NdAddresses() {}

    static boolean isIp(int family) {
        return family == AF_INET || family == AF_INET6;
    }

    static byte[] encode(InetSocketAddress address) {
        return Arrays.copyOf(
                SocketAddresses.encode(address, AF_INET6),
                address.getAddress() instanceof Inet4Address ? IPV4_SIZE : SocketAddresses.SIZE);
    }

    static void bind(Com object, Method method, InetSocketAddress address, String subject) {
        byte[] bytes = encode(address);
        object.call(method, subject, bytes, bytes.length);
    }

    static InetSocketAddress query(Com object, Method method, String subject) {
        byte[] bytes = new byte[SocketAddresses.SIZE];
        object.call(method, subject, bytes, new int[] {bytes.length});
        return SocketAddresses.decode(bytes);
    }

    /** Returns a provider's or an adapter's addresses, routable IPv4 ones first. The list points into itself, so it cannot be copied. */
    static List<InetAddress> list(Com object, Method method, String subject) {
        int[] size = {0};
        while (true) {
            int room = size[0];
            NativeBlock block = new NativeBlock(Math.max(room, FIRST_ENTRY));
            try {
                int result = object.invoke(method, room == 0 ? 0L : block.address(), size);
                if (result != NdStatus.BUFFER_OVERFLOW || size[0] <= room) {
                    NdStatus.INSTANCE.check(result, method, subject);
                    return IntStream.range(0, block.bytes().getInt(COUNT))
                            .mapToObj(index -> entry(block, FIRST_ENTRY + index * ENTRY_SIZE))
                            .sorted(Comparator.comparing(InetAddress::isLinkLocalAddress)
                                    .thenComparing(address -> !(address instanceof Inet4Address)))
                            .toList();
                }
            } finally {
                block.free();
            }
        }
    }

    private static InetAddress entry(NativeBlock list, int at) {
        byte[] bytes = new byte[SocketAddresses.SIZE];
        list.bytes()
                .get(
                        (int) (list.bytes().getLong(at + ENTRY_POINTER) - list.address()),
                        bytes,
                        0,
                        Math.min(bytes.length, list.bytes().getInt(at + ENTRY_LENGTH)));
        return SocketAddresses.decode(bytes).getAddress();
    }
}

package io.verbs4j.internal.os;

import java.io.IOException;
import java.net.DatagramSocket;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The IP addresses of this process's network namespace, as they are now. */
public final class HostAddresses {
    private HostAddresses() {}

    public static List<InetAddress> all() {
        return interfaces().flatMap(NetworkInterface::inetAddresses).toList();
    }

    /** Returns the addresses of the interfaces with a MAC address: IPv4 first, and no link-local IPv6 ones. */
    public static List<InetAddress> withHardwareAddress(byte[] mac) {
        return interfaces()
                .filter(candidate -> hasHardwareAddress(candidate, mac))
                .sorted(Comparator.comparingInt(NetworkInterface::getIndex))
                .flatMap(NetworkInterface::inetAddresses)
                .filter(address -> address instanceof Inet4Address || !address.isLinkLocalAddress())
                .map(address -> of(address.getAddress())) // without the interface as its scope
                .sorted(Comparator.comparing(InetAddress::isLinkLocalAddress)
                        .thenComparing(address -> !(address instanceof Inet4Address)))
                .toList();
    }

    public static boolean hasInterface(byte[] mac) {
        return interfaces().anyMatch(candidate -> hasHardwareAddress(candidate, mac));
    }

    /** Returns 127.0.0.n. */
    public static InetAddress loopback(int n) {
        return of(new byte[] {127, 0, 0, (byte) n});
    }

    /** Returns the source address that the routing table gives for a peer. Connecting a UDP socket sends nothing. */
    public static Optional<InetAddress> sourceTowards(InetAddress peer) {
        try (DatagramSocket socket = new DatagramSocket(null)) {
            socket.connect(new InetSocketAddress(peer, 9));
            return Optional.of(socket.getLocalAddress());
        } catch (IOException noRoute) {
            return Optional.empty();
        }
    }

    private static InetAddress of(byte[] bytes) {
        try {
            return InetAddress.getByAddress(bytes);
        } catch (UnknownHostException e) {
            throw new AssertionError(e);
        }
    }

    private static boolean hasHardwareAddress(NetworkInterface candidate, byte[] mac) {
        try {
            return Arrays.equals(candidate.getHardwareAddress(), mac);
        } catch (IOException gone) {
            return false;
        }
    }

    private static Stream<NetworkInterface> interfaces() {
        try {
            return NetworkInterface.networkInterfaces();
        } catch (IOException none) {
            return Stream.empty();
        }
    }
}

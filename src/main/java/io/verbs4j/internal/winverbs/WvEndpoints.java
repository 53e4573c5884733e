package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.os.HostAddresses;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.model.PortInfo;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.Stream;

/** What listeners and connections share: addresses, and {@code WV_CONNECT_ATTRIBUTES}. */
final class WvEndpoints {
    static final int PRIVATE_DATA = 56; // C: WIDTH(WV_CONNECT_PARAM,Data)

    private static final int AF_INET6 = 23; // C: AF_INET6
    private static final int ATTRIBUTES_SIZE = 160; // C: sizeof(WV_CONNECT_ATTRIBUTES)
    private static final int LOCAL_ADDRESS = 0; // C: WV_CONNECT_ATTRIBUTES.LocalAddress
    private static final int PEER_ADDRESS = 28; // C: WV_CONNECT_ATTRIBUTES.PeerAddress
    private static final int DEVICE_ADDRESS = 56; // C: WV_CONNECT_ATTRIBUTES.Device
    private static final int PARAMETERS = 72; // C: WV_CONNECT_ATTRIBUTES.Param
    private static final int DEVICE_ADDRESS_SIZE = 16; // C: sizeof(WV_DEVICE_ADDRESS)
    private static final int DEVICE_GUID = 0; // C: WV_DEVICE_ADDRESS.DeviceGuid
    private static final int DEVICE_PORT = 10; // C: WV_DEVICE_ADDRESS.PortNumber

    private static final int PARAMETERS_SIZE = 88; // C: sizeof(WV_CONNECT_PARAM)
    private static final int DATA_LENGTH = 0; // C: WV_CONNECT_PARAM.DataLength
    private static final int RESPONDER_DEPTH = 8; // C: WV_CONNECT_PARAM.ResponderResources
    private static final int INITIATOR_DEPTH = 16; // C: WV_CONNECT_PARAM.InitiatorDepth
    private static final int RETRY_COUNT = 24; // C: WV_CONNECT_PARAM.RetryCount
    private static final int RNR_RETRY_COUNT = 25; // C: WV_CONNECT_PARAM.RnrRetryCount
    private static final int DATA = 28; // C: WV_CONNECT_PARAM.Data

    /** An endpoint's addresses, and the terms that its peer sent. The GUID is 0 if it is bound to no one device. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    record Attributes(
            InetSocketAddress local,
            InetSocketAddress peer,
            long guid,
            long responderDepth,
            long initiatorDepth,
            byte[] data) {}

    private WvEndpoints() {}

    static byte[] encode(InetSocketAddress address) {
        return SocketAddresses.encode(address, AF_INET6);
    }

    static Attributes query(Com endpoint, String subject) {
        ByteBuffer struct = Com.struct(ATTRIBUTES_SIZE);
        byte[] bytes = struct.array();
        endpoint.call(Method.QUERY_ENDPOINT, subject, (Object) bytes);
        return new Attributes(
                SocketAddresses.decode(Arrays.copyOfRange(bytes, LOCAL_ADDRESS, PEER_ADDRESS)),
                SocketAddresses.decode(Arrays.copyOfRange(bytes, PEER_ADDRESS, DEVICE_ADDRESS)),
                struct.getLong(DEVICE_ADDRESS + DEVICE_GUID),
                struct.getLong(PARAMETERS + RESPONDER_DEPTH),
                struct.getLong(PARAMETERS + INITIATOR_DEPTH),
                Arrays.copyOfRange(bytes, PARAMETERS + DATA, PARAMETERS + DATA + PRIVATE_DATA));
    }

    /** Returns a {@code WV_CONNECT_PARAM}. The library copies the length unchecked, so it is always the field's. */
    static byte[] parameters(Handshake terms, long mostResponderDepth, long mostInitiatorDepth) {
        return Com.struct(PARAMETERS_SIZE)
                .putLong(DATA_LENGTH, PRIVATE_DATA)
                .putLong(RESPONDER_DEPTH, Math.min(terms.responderDepth(), mostResponderDepth))
                .putLong(INITIATOR_DEPTH, Math.min(terms.initiatorDepth(), mostInitiatorDepth))
                .put(RETRY_COUNT, (byte) terms.tuning().get(QueuePairAttribute.RETRY_COUNT))
                .put(RNR_RETRY_COUNT, (byte) terms.tuning().get(QueuePairAttribute.RNR_RETRY_COUNT))
                .put(DATA, Arrays.copyOf(terms.options().privateData(), PRIVATE_DATA))
                .array();
    }

    static byte[] noParameters() {
        return new byte[PARAMETERS_SIZE];
    }

    /** An endpoint connects only from a specific address, so this finds one of the queue pair's port. */
    static InetSocketAddress source(WvDevice device, InetSocketAddress target, Handshake terms) {
        InetSocketAddress wanted = terms.options().source().orElse(new InetSocketAddress(0));
        Stream<InetAddress> candidates = wanted.getAddress().isAnyLocalAddress()
                ? addresses(device, device.queryPort(terms.port()))
                : Stream.of(wanted.getAddress()).filter(address -> belongsTo(device, terms.port(), address));
        InetAddress own = candidates
                .filter(address -> address.getClass() == target.getAddress().getClass()
                        && address.isLinkLocalAddress() == target.getAddress().isLinkLocalAddress())
                .findFirst()
                .orElseThrow(() -> new RdmaException(
                        Reason.UNREACHABLE,
                        "cannot reach " + SocketAddresses.text(target) + ": port " + terms.port() + " of " + device.name
                                + " has no fitting source address. Give its network interface one"));
        return new InetSocketAddress(own, wanted.getPort());
    }

    /** Returns a port's IP addresses. On InfiniBand they are not among its GIDs, so the host's are tried too. */
    static Stream<InetAddress> addresses(WvDevice device, PortInfo port) {
        return Stream.concat(
                        port.gids().stream().map(entry -> entry.gid().toInetAddress()),
                        Stream.of(port).flatMap(onlyIfNeeded -> HostAddresses.all().stream()))
                .distinct()
                .filter(address -> belongsTo(device, port.number(), address));
    }

    /** Returns the GUID of the device that has one of this host's addresses, or 0. */
    static long guidWith(Com provider, InetAddress address) {
        return translate(provider, address).getLong(DEVICE_GUID);
    }

    private static boolean belongsTo(WvDevice device, int port, InetAddress address) {
        ByteBuffer found = translate(device.provider, address);
        return found.getLong(DEVICE_GUID) == device.guid && (found.get(DEVICE_PORT) & 0xff) == port;
    }

    /** Returns a {@code WV_DEVICE_ADDRESS}, which is all zeros if no adapter has the address. */
    private static ByteBuffer translate(Com provider, InetAddress address) {
        ByteBuffer found = Com.struct(DEVICE_ADDRESS_SIZE);
        int result =
                provider.invoke(Method.TRANSLATE_ADDRESS, encode(new InetSocketAddress(address, 0)), found.array());
        return result == 0 ? found : Com.struct(DEVICE_ADDRESS_SIZE);
    }
}

package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.spi.DeviceDescription;
import io.verbs4j.internal.spi.GidDescription;
import io.verbs4j.internal.spi.PortDescription;
import io.verbs4j.model.Capability;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.Limit;
import io.verbs4j.model.PortInfo;
import java.nio.ByteBuffer;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** Reads {@code WV_DEVICE_ATTRIBUTES}, {@code WV_PORT_ATTRIBUTES} and the GID tables. */
final class WvQueries {
    private static final int DEVICE_SIZE = 240; // C: sizeof(WV_DEVICE_ATTRIBUTES)
    private static final int FIRMWARE = 0; // C: WV_DEVICE_ATTRIBUTES.FwVersion
    private static final int NODE_GUID = 8; // C: WV_DEVICE_ATTRIBUTES.NodeGuid
    private static final int VENDOR = 24; // C: WV_DEVICE_ATTRIBUTES.VendorId
    private static final int PART = 28; // C: WV_DEVICE_ATTRIBUTES.VendorPartId
    private static final int ATOMICS = 40; // C: WV_DEVICE_ATTRIBUTES.AtomicCapability
    private static final int ATOMIC_GLOBAL = 2; // C: WvAtomicNode
    private static final int PORT_COUNT = 237; // C: WV_DEVICE_ATTRIBUTES.PhysPortCount

    private static final Map<Limit, Integer> LIMITS = Map.ofEntries(
            Map.entry(Limit.REGION_SIZE, 48), // C: WV_DEVICE_ATTRIBUTES.MaxMrSize
            Map.entry(Limit.QUEUE_PAIRS, 56), // C: WV_DEVICE_ATTRIBUTES.MaxQp
            Map.entry(Limit.QUEUE_DEPTH, 64), // C: WV_DEVICE_ATTRIBUTES.MaxQpWr
            Map.entry(Limit.SEGMENTS, 72), // C: WV_DEVICE_ATTRIBUTES.MaxSge
            Map.entry(Limit.READ_SEGMENTS, 72), // C: WV_DEVICE_ATTRIBUTES.MaxSge
            Map.entry(Limit.COMPLETION_QUEUES, 80), // C: WV_DEVICE_ATTRIBUTES.MaxCq
            Map.entry(Limit.COMPLETION_QUEUE_CAPACITY, 88), // C: WV_DEVICE_ATTRIBUTES.MaxCqEntries
            Map.entry(Limit.REGIONS, 96), // C: WV_DEVICE_ATTRIBUTES.MaxMr
            Map.entry(Limit.PROTECTION_DOMAINS, 104), // C: WV_DEVICE_ATTRIBUTES.MaxPd
            Map.entry(Limit.RESPONDER_DEPTH, 112), // C: WV_DEVICE_ATTRIBUTES.MaxQpResponderResources
            Map.entry(Limit.INITIATOR_DEPTH, 128), // C: WV_DEVICE_ATTRIBUTES.MaxQpInitiatorDepth
            Map.entry(Limit.MULTICAST_GROUPS, 152), // C: WV_DEVICE_ATTRIBUTES.MaxMulticast
            Map.entry(Limit.ADDRESS_HANDLES, 176), // C: WV_DEVICE_ATTRIBUTES.MaxAh
            Map.entry(Limit.SHARED_QUEUES, 200), // C: WV_DEVICE_ATTRIBUTES.MaxSrq
            Map.entry(Limit.SHARED_QUEUE_DEPTH, 208), // C: WV_DEVICE_ATTRIBUTES.MaxSrqWr
            Map.entry(Limit.SHARED_QUEUE_SEGMENTS, 216)); // C: WV_DEVICE_ATTRIBUTES.MaxSrqSge

    private static final int PORT_SIZE = 52; // C: sizeof(WV_PORT_ATTRIBUTES)
    private static final int STATE = 4; // C: WV_PORT_ATTRIBUTES.State
    private static final int MAX_MTU = 8; // C: WV_PORT_ATTRIBUTES.MaxMtu
    private static final int GID_COUNT = 16; // C: WV_PORT_ATTRIBUTES.GidTableLength
    private static final int MAX_MESSAGE = 20; // C: WV_PORT_ATTRIBUTES.MaxMessageSize
    private static final int PARTITION_KEY_COUNT = 32; // C: WV_PORT_ATTRIBUTES.PkeyTableLength
    private static final int LID = 34; // C: WV_PORT_ATTRIBUTES.Lid
    private static final int TRANSPORT = 46; // C: WV_PORT_ATTRIBUTES.Transport
    private static final int VISIBLE_PARTITION_KEYS = 16; // not from C

    private final Com device;
    private final String name;

    /** The MTUs of Ethernet ports, which take several calls to find. A port's event drops its entry. */
    private final Map<Integer, Integer> mtus = new ConcurrentHashMap<>();

    WvQueries(Com device, String name) {
        this.device = device;
        this.name = name;
    }

    ByteBuffer attributes() {
        ByteBuffer attributes = Com.struct(DEVICE_SIZE);
        device.call(Method.QUERY_DEVICE, name, (Object) attributes.array());
        return attributes;
    }

    DeviceInfo describe() {
        ByteBuffer attributes = attributes();
        Map<Limit, Long> limits = new EnumMap<>(Map.of(Limit.COMPLETION_VECTORS, 1L));
        LIMITS.forEach(
                (limit, at) -> limits.put(limit, attributes.getLong(at) < 0 ? Long.MAX_VALUE : attributes.getLong(at)));
        for (Limit limit : List.of(Limit.CONNECT_PRIVATE_DATA, Limit.ACCEPT_PRIVATE_DATA, Limit.REJECT_PRIVATE_DATA)) {
            limits.put(limit, (long) WvEndpoints.PRIVATE_DATA);
        }
        Set<Capability> capabilities = EnumSet.of(
                Capability.PORT_STATE,
                Capability.DOMAIN_ISOLATION,
                Capability.RNR_RETRY,
                Capability.SOLICITED_EVENTS,
                Capability.ACKNOWLEDGED_DELIVERY,
                Capability.LOCAL_READ_TARGETS,
                Capability.CONNECT_BY_ENDPOINT,
                Capability.RELIABLE_CONNECTIONS,
                Capability.CONNECT_BY_ADDRESS,
                Capability.UNRELIABLE_CONNECTIONS,
                Capability.DATAGRAMS,
                Capability.IMMEDIATE_DATA,
                Capability.PARTITION_KEYS);
        if (attributes.getInt(ATOMICS) != 0) {
            capabilities.add(Capability.ATOMICS);
        }
        if (attributes.getInt(ATOMICS) == ATOMIC_GLOBAL) {
            capabilities.add(Capability.GLOBAL_ATOMICS);
        }
        if (limits.getOrDefault(Limit.SHARED_QUEUES, 0L) > 0) {
            capabilities.add(Capability.SHARED_QUEUES);
        }
        if (limits.getOrDefault(Limit.MULTICAST_GROUPS, 0L) > 0) {
            capabilities.add(Capability.MULTICAST);
        }
        long firmware = attributes.getLong(FIRMWARE);
        return new DeviceDescription(
                name,
                WvProvider.NAME,
                Long.reverseBytes(attributes.getLong(NODE_GUID)),
                ((firmware >>> 32) & 0xffff) + "." + ((firmware >>> 16) & 0xffff) + "." + (firmware & 0xffff),
                attributes.getInt(VENDOR),
                attributes.getInt(PART),
                IntStream.rangeClosed(1, attributes.get(PORT_COUNT) & 0xff)
                        .mapToObj(this::port)
                        .toList(),
                capabilities,
                limits);
    }

    PortInfo port(int number) {
        ByteBuffer attributes = Com.struct(PORT_SIZE);
        device.call(Method.QUERY_PORT, name + " port " + number, number, attributes.array());
        boolean ethernet = attributes.get(TRANSPORT) != 0;
        // These adapters predate RoCE v2.
        GidEntry.Type type = ethernet ? GidEntry.Type.ROCE_V1 : GidEntry.Type.INFINIBAND;
        PortInfo.State state = state(attributes.getInt(STATE));
        List<GidEntry> gids = IntStream.range(0, attributes.getInt(GID_COUNT))
                .<GidEntry>mapToObj(index -> new GidDescription(index, gid(number, index), type))
                .filter(entry -> !entry.gid().equals(Gid.NONE))
                .toList();
        int maxMtu = attributes.getInt(MAX_MTU);
        boolean measurable = ethernet && state == PortInfo.State.ACTIVE && !gids.isEmpty();
        return new PortDescription(
                number,
                state,
                ethernet ? PortInfo.LinkLayer.ETHERNET : PortInfo.LinkLayer.INFINIBAND,
                measurable
                        ? mtus.computeIfAbsent(number, port -> WvMtu.measure(device, this, port, gids.get(0), maxMtu))
                        : WvMtu.assume(ethernet, maxMtu),
                maxMtu,
                Integer.toUnsignedLong(attributes.getInt(MAX_MESSAGE)),
                Character.reverseBytes(attributes.getChar(LID)),
                ethernet,
                Math.min(VISIBLE_PARTITION_KEYS, attributes.getChar(PARTITION_KEY_COUNT)),
                gids,
                List.of());
    }

    void forgetMtu(int port) {
        mtus.remove(port);
    }

    @Override
    public String toString() {
        return name;
    }

    private static PortInfo.State state(int code) {
        return switch (code) {
            case 1 -> PortInfo.State.DOWN; // C: WvPortDown
            case 2 -> PortInfo.State.INITIALIZING; // C: WvPortInit
            case 3 -> PortInfo.State.ARMED; // C: WvPortArmed
            case 4, 5 -> PortInfo.State.ACTIVE; // C: WvPortActive; WvPortActiveDefer
            default -> PortInfo.State.UNKNOWN;
        };
    }

    Gid gid(int port, int index) {
        byte[] gid = new byte[16];
        device.call(Method.QUERY_GID, name + " port " + port, port, index, gid);
        return Gid.of(gid);
    }
}

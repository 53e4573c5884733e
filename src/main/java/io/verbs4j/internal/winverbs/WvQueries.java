package io.verbs4j.internal.winverbs;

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
import java.util.stream.IntStream;

/** Reads {@code WV_DEVICE_ATTRIBUTES}, {@code WV_PORT_ATTRIBUTES} and the GID tables. */
record WvQueries(Com device, String name) {
    private static final int DEVICE_SIZE = 240;
    private static final int FIRMWARE = 0;
    private static final int NODE_GUID = 8;
    private static final int VENDOR = 24;
    private static final int PART = 28;
    private static final int ATOMICS = 40;
    private static final int ATOMIC_GLOBAL = 2;
    private static final int PORT_COUNT = 237;

    private static final Map<Limit, Integer> LIMITS = Map.ofEntries(
            Map.entry(Limit.REGION_SIZE, 48),
            Map.entry(Limit.QUEUE_PAIRS, 56),
            Map.entry(Limit.QUEUE_DEPTH, 64),
            Map.entry(Limit.SEGMENTS, 72),
            Map.entry(Limit.READ_SEGMENTS, 72),
            Map.entry(Limit.COMPLETION_QUEUES, 80),
            Map.entry(Limit.COMPLETION_QUEUE_CAPACITY, 88),
            Map.entry(Limit.REGIONS, 96),
            Map.entry(Limit.PROTECTION_DOMAINS, 104),
            Map.entry(Limit.RESPONDER_DEPTH, 112),
            Map.entry(Limit.INITIATOR_DEPTH, 128),
            Map.entry(Limit.MULTICAST_GROUPS, 152),
            Map.entry(Limit.ADDRESS_HANDLES, 176),
            Map.entry(Limit.SHARED_QUEUES, 200),
            Map.entry(Limit.SHARED_QUEUE_DEPTH, 208),
            Map.entry(Limit.SHARED_QUEUE_SEGMENTS, 216));

    private static final int PORT_SIZE = 52;
    private static final int STATE = 4;
    private static final int MAX_MTU = 8;
    private static final int ACTIVE_MTU = 12;
    private static final int GID_COUNT = 16;
    private static final int MAX_MESSAGE = 20;
    private static final int PARTITION_KEY_COUNT = 32;
    private static final int LID = 34;
    private static final int TRANSPORT = 46;
    private static final int VISIBLE_PARTITION_KEYS = 16;

    DeviceInfo describe() {
        ByteBuffer attributes = Com.struct(DEVICE_SIZE);
        device.call(Method.QUERY_DEVICE, name, (Object) attributes.array());
        Map<Limit, Long> limits = new EnumMap<>(Map.of(Limit.COMPLETION_VECTORS, 1L));
        LIMITS.forEach(
                (limit, at) -> limits.put(limit, attributes.getLong(at) < 0 ? Long.MAX_VALUE : attributes.getLong(at)));
        for (Limit limit : List.of(Limit.CONNECT_PRIVATE_DATA, Limit.ACCEPT_PRIVATE_DATA, Limit.REJECT_PRIVATE_DATA)) {
            limits.put(limit, (long) WvEndpoints.PRIVATE_DATA);
        }
        Set<Capability> capabilities = EnumSet.of(
                Capability.RNR_RETRY,
                Capability.ACKNOWLEDGED_DELIVERY,
                Capability.LOCAL_READ_TARGETS,
                Capability.CONNECT_BY_ENDPOINT,
                Capability.CONNECT_BY_ADDRESS,
                Capability.UNRELIABLE_CONNECTIONS,
                Capability.DATAGRAMS,
                Capability.IMMEDIATE_DATA,
                Capability.COMPLETION_QUEUE_RESIZE,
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
        return new PortDescription(
                number,
                state(attributes.getInt(STATE)),
                ethernet ? PortInfo.LinkLayer.ETHERNET : PortInfo.LinkLayer.INFINIBAND,
                attributes.getInt(ACTIVE_MTU),
                attributes.getInt(MAX_MTU),
                Integer.toUnsignedLong(attributes.getInt(MAX_MESSAGE)),
                Character.reverseBytes(attributes.getChar(LID)),
                ethernet,
                Math.min(VISIBLE_PARTITION_KEYS, attributes.getChar(PARTITION_KEY_COUNT)),
                IntStream.range(0, attributes.getInt(GID_COUNT))
                        .<GidEntry>mapToObj(index -> new GidDescription(index, gid(number, index), type))
                        .filter(entry -> !entry.gid().equals(Gid.NONE))
                        .toList(),
                List.of());
    }

    private static PortInfo.State state(int code) {
        return switch (code) {
            case 1 -> PortInfo.State.DOWN;
            case 2 -> PortInfo.State.INITIALIZING;
            case 3 -> PortInfo.State.ARMED;
            case 4, 5 -> PortInfo.State.ACTIVE;
            default -> PortInfo.State.UNKNOWN;
        };
    }

    Gid gid(int port, int index) {
        byte[] gid = new byte[16];
        device.call(Method.QUERY_GID, name + " port " + port, port, index, gid);
        return Gid.of(gid);
    }
}

package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.spi.DeviceDescription;
import io.verbs4j.internal.spi.PortDescription;
import io.verbs4j.model.Capability;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.Limit;
import io.verbs4j.model.PortInfo;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** An {@code ND2_ADAPTER_INFO}. */
record NdInfo(ByteBuffer struct) {
    static final int VERSION_2 = 0x20000; // C: ND_VERSION_2
    private static final int SIZE = 96; // C: sizeof(ND2_ADAPTER_INFO)
    private static final int VERSION = 0; // C: ND2_ADAPTER_INFO.InfoVersion
    private static final int VENDOR = 4; // C: ND2_ADAPTER_INFO.VendorId
    private static final int PART = 6; // C: ND2_ADAPTER_INFO.DeviceId
    private static final int ID = 8; // C: ND2_ADAPTER_INFO.AdapterId
    private static final int REGION_SIZE = 16; // C: ND2_ADAPTER_INFO.MaxRegistrationSize
    private static final int SEND_SEGMENTS = 32; // C: ND2_ADAPTER_INFO.MaxInitiatorSge
    private static final int RECEIVE_SEGMENTS = 36; // C: ND2_ADAPTER_INFO.MaxReceiveSge
    private static final int READ_SEGMENTS = 40; // C: ND2_ADAPTER_INFO.MaxReadSge
    private static final int MESSAGE_SIZE = 44; // C: ND2_ADAPTER_INFO.MaxTransferLength
    private static final int INLINE = 48; // C: ND2_ADAPTER_INFO.MaxInlineDataSize
    private static final int INBOUND_READS = 52; // C: ND2_ADAPTER_INFO.MaxInboundReadLimit
    private static final int OUTBOUND_READS = 56; // C: ND2_ADAPTER_INFO.MaxOutboundReadLimit
    private static final int RECEIVE_DEPTH = 60; // C: ND2_ADAPTER_INFO.MaxReceiveQueueDepth
    private static final int SEND_DEPTH = 64; // C: ND2_ADAPTER_INFO.MaxInitiatorQueueDepth
    private static final int SHARED_DEPTH = 68; // C: ND2_ADAPTER_INFO.MaxSharedReceiveQueueDepth
    private static final int COMPLETIONS = 72; // C: ND2_ADAPTER_INFO.MaxCompletionQueueDepth
    private static final int CALLER_DATA = 84; // C: ND2_ADAPTER_INFO.MaxCallerData
    private static final int CALLEE_DATA = 88; // C: ND2_ADAPTER_INFO.MaxCalleeData
    private static final int FLAGS = 92; // C: ND2_ADAPTER_INFO.AdapterFlags
    private static final int RESIZES = 0x100; // C: ND_ADAPTER_FLAG_CQ_RESIZE_SUPPORTED

    /** NetworkDirect does not tell the MTU, and nothing here depends on it. */
    private static final int NOMINAL_MTU = 1024; // not from C

    /** The documentation asks for version 1, which some providers refuse, and others insist on. */
    static NdInfo query(Com adapter, String name) {
        ByteBuffer struct = Com.struct(SIZE).putInt(VERSION, VERSION_2);
        int result = adapter.invoke(Method.QUERY, struct.array(), new int[] {SIZE});
        if (result == NdStatus.NOT_SUPPORTED
                || result == NdStatus.INVALID_PARAMETER
                || result == NdStatus.INVALID_PARAMETER_1) {
            result = adapter.invoke(Method.QUERY, struct.putInt(VERSION, 1).array(), new int[] {SIZE});
        }
        NdStatus.INSTANCE.check(result, Method.QUERY, name);
        return new NdInfo(struct);
    }

    private long number(int at) {
        return Math.min(Integer.MAX_VALUE, Integer.toUnsignedLong(struct.getInt(at)));
    }

    boolean hasSharedQueues() {
        return number(SHARED_DEPTH) > 0;
    }

    /** One provider states 0, though it takes inline data. */
    int inlineFor(int asked) {
        return number(INLINE) == 0 ? asked : (int) Math.min(asked, number(INLINE));
    }

    int mostPrivateData() {
        return (int) Math.max(number(CALLER_DATA), number(CALLEE_DATA));
    }

    /** An adapter has no ports, so it gets one that is always active. */
    PortInfo port(List<InetAddress> addresses) {
        return new PortDescription(
                1,
                PortInfo.State.ACTIVE,
                PortInfo.LinkLayer.ETHERNET,
                NOMINAL_MTU,
                NOMINAL_MTU,
                number(MESSAGE_SIZE),
                0,
                false,
                0,
                List.of(),
                addresses.stream()
                        .filter(address -> address instanceof Inet4Address || !address.isLinkLocalAddress())
                        .toList());
    }

    /** The adapter may be an iWARP one, so neither RNR retries nor acknowledged delivery can be promised. */
    DeviceInfo describe(String name, PortInfo port, boolean hasSharedLimit) {
        Map<Limit, Long> limits = new EnumMap<>(Limit.class);
        // NetworkDirect states no limit on the number of objects.
        for (Limit count : List.of(
                Limit.REGIONS,
                Limit.PROTECTION_DOMAINS,
                Limit.QUEUE_PAIRS,
                Limit.COMPLETION_QUEUES,
                Limit.MEMORY_WINDOWS)) {
            limits.put(count, (long) Integer.MAX_VALUE);
        }
        limits.put(Limit.REGION_SIZE, struct.getLong(REGION_SIZE) < 0 ? Long.MAX_VALUE : struct.getLong(REGION_SIZE));
        limits.put(Limit.QUEUE_DEPTH, Math.min(number(SEND_DEPTH), number(RECEIVE_DEPTH)));
        limits.put(Limit.SEGMENTS, Math.min(number(SEND_SEGMENTS), number(RECEIVE_SEGMENTS)));
        limits.put(Limit.READ_SEGMENTS, number(READ_SEGMENTS));
        limits.put(Limit.COMPLETION_QUEUE_CAPACITY, number(COMPLETIONS));
        limits.put(Limit.COMPLETION_VECTORS, 1L);
        limits.put(Limit.INITIATOR_DEPTH, number(OUTBOUND_READS));
        limits.put(Limit.RESPONDER_DEPTH, number(INBOUND_READS));
        limits.put(Limit.CONNECT_PRIVATE_DATA, number(CALLER_DATA));
        limits.put(Limit.ACCEPT_PRIVATE_DATA, number(CALLEE_DATA));
        limits.put(Limit.REJECT_PRIVATE_DATA, number(CALLEE_DATA));
        Set<Capability> capabilities = EnumSet.of(
                Capability.RELIABLE_CONNECTIONS,
                Capability.CONNECT_BY_ADDRESS,
                Capability.MEMORY_WINDOWS,
                Capability.LOCAL_READ_TARGETS,
                Capability.SOLICITED_EVENTS);
        if (hasSharedQueues()) {
            capabilities.add(Capability.SHARED_QUEUES);
            limits.put(Limit.SHARED_QUEUES, (long) Integer.MAX_VALUE);
            limits.put(Limit.SHARED_QUEUE_DEPTH, number(SHARED_DEPTH));
            limits.put(Limit.SHARED_QUEUE_SEGMENTS, number(RECEIVE_SEGMENTS));
        }
        if (hasSharedLimit) {
            capabilities.add(Capability.SHARED_QUEUE_LIMIT);
        }
        if ((struct.getInt(FLAGS) & RESIZES) != 0) {
            capabilities.add(Capability.COMPLETION_QUEUE_RESIZE);
        }
        return new DeviceDescription(
                name,
                NdProvider.NAME,
                struct.getLong(ID),
                "unknown",
                struct.getChar(VENDOR),
                struct.getChar(PART),
                List.of(port),
                capabilities,
                limits);
    }
}

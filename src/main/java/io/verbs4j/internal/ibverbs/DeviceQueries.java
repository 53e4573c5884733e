package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import com.sun.jna.Native;
import io.verbs4j.internal.ibverbs.ExtendedLayouts.DeviceAttrEx;
import io.verbs4j.internal.ibverbs.Layouts.DeviceAttr;
import io.verbs4j.internal.ibverbs.Layouts.IbvContext;
import io.verbs4j.internal.ibverbs.Layouts.IbvDevice;
import io.verbs4j.internal.ibverbs.Layouts.IbvGidEntry;
import io.verbs4j.internal.ibverbs.Layouts.PortAttr;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.HostAddresses;
import io.verbs4j.internal.spi.DeviceDescription;
import io.verbs4j.internal.spi.GidDescription;
import io.verbs4j.internal.spi.PortDescription;
import io.verbs4j.internal.spi.ProviderTraits;
import io.verbs4j.model.Capability;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.Limit;
import io.verbs4j.model.PortInfo;
import io.verbs4j.model.QueuePairType;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads the attributes of a device, its ports and their GID tables. */
final class DeviceQueries {
    /** {@code ibv_port_attr} grows between releases; this is more than any of them writes. */
    private static final int PORT_ATTR_ROOM = 128;

    private static final int GID_TABLE_ROOM = 256;

    private static final Map<Limit, Integer> LIMITS = Map.ofEntries(
            Map.entry(Limit.REGIONS, DeviceAttr.MAX_MR),
            Map.entry(Limit.PROTECTION_DOMAINS, DeviceAttr.MAX_PD),
            Map.entry(Limit.QUEUE_PAIRS, DeviceAttr.MAX_QP),
            Map.entry(Limit.QUEUE_DEPTH, DeviceAttr.MAX_QP_WR),
            Map.entry(Limit.SEGMENTS, DeviceAttr.MAX_SGE),
            Map.entry(Limit.READ_SEGMENTS, DeviceAttr.MAX_SGE_RD),
            Map.entry(Limit.COMPLETION_QUEUES, DeviceAttr.MAX_CQ),
            Map.entry(Limit.COMPLETION_QUEUE_CAPACITY, DeviceAttr.MAX_CQE),
            Map.entry(Limit.INITIATOR_DEPTH, DeviceAttr.MAX_QP_INIT_RD_ATOM),
            Map.entry(Limit.RESPONDER_DEPTH, DeviceAttr.MAX_QP_RD_ATOM),
            Map.entry(Limit.SHARED_QUEUES, DeviceAttr.MAX_SRQ),
            Map.entry(Limit.SHARED_QUEUE_DEPTH, DeviceAttr.MAX_SRQ_WR),
            Map.entry(Limit.SHARED_QUEUE_SEGMENTS, DeviceAttr.MAX_SRQ_SGE),
            Map.entry(Limit.ADDRESS_HANDLES, DeviceAttr.MAX_AH),
            Map.entry(Limit.MEMORY_WINDOWS, DeviceAttr.MAX_MW),
            Map.entry(Limit.MULTICAST_GROUPS, DeviceAttr.MAX_MCAST_GRP));

    /** What InfiniBand's connection messages hold, after the IP addresses in a request. RoCE uses the same. */
    private static final Map<Limit, Long> PRIVATE_DATA =
            Map.of(Limit.CONNECT_PRIVATE_DATA, 56L, Limit.ACCEPT_PRIVATE_DATA, 196L, Limit.REJECT_PRIVATE_DATA, 148L);

    private final IbvProvider provider;
    private final Calls calls;
    private final long context;
    private final String name;
    private final ExtendedVerbs extended;
    private final boolean iwarp;
    private Driver driver = Driver.OTHER;
    private boolean queriesQueuePairs = true;
    private ExtendedAttributes stated = new ExtendedAttributes(Calls.struct(DeviceAttrEx.SIZE));
    private @Nullable DeviceClock clock;

    DeviceQueries(IbvProvider provider, ExtendedVerbs extended) {
        this.provider = provider;
        this.calls = provider.verbs();
        this.extended = extended;
        context = extended.context();
        name = extended.name();
        iwarp = Calls.intAt(Calls.pointerAt(context, IbvContext.DEVICE), IbvDevice.TRANSPORT_TYPE)
                == IBV_TRANSPORT_IWARP;
    }

    DeviceInfo device() {
        ByteBuffer attr = extended.queryDevice();
        stated = new ExtendedAttributes(attr);
        Map<Limit, Long> limits = new EnumMap<>(Limit.class);
        LIMITS.forEach((limit, offset) -> limits.put(limit, Integer.toUnsignedLong(attr.getInt(offset))));
        long regionSize = attr.getLong(DeviceAttr.MAX_MR_SIZE);
        limits.put(Limit.REGION_SIZE, regionSize < 0 ? Long.MAX_VALUE : regionSize);
        limits.put(Limit.COMPLETION_VECTORS, (long) Calls.intAt(context, IbvContext.NUM_COMP_VECTORS));
        limits.put(Limit.MODERATION_COUNT, stated.moderationCount());
        limits.put(Limit.MODERATION_MICROS, stated.moderationMicros());
        // iWARP carries more, but drivers keep the length in one byte, and add four bytes of their own.
        PRIVATE_DATA.forEach((limit, bytes) -> limits.put(limit, iwarp ? 251 : bytes));
        driver = Driver.of(attr.getInt(DeviceAttr.VENDOR_ID));
        DeviceProbe.Findings findings = provider.probe.findings(extended, attr);
        queriesQueuePairs = findings.queriesQueuePairs();
        return new DeviceDescription(
                name,
                provider.name,
                Long.reverseBytes(attr.getLong(DeviceAttr.NODE_GUID)),
                Native.toString(Arrays.copyOfRange(attr.array(), DeviceAttr.FW_VER, DeviceAttr.NODE_GUID)),
                attr.getInt(DeviceAttr.VENDOR_ID),
                attr.getInt(DeviceAttr.VENDOR_PART_ID),
                IntStream.rangeClosed(1, attr.get(DeviceAttr.PHYS_PORT_CNT) & 0xff)
                        .mapToObj(this::port)
                        .toList(),
                capabilities(attr, findings),
                limits);
    }

    boolean isIwarp() {
        return iwarp;
    }

    /** Valid after the first {@link #device}, which comes with the open. */
    Driver driver() {
        return driver;
    }

    /** Valid after the first {@link #device}. */
    ProviderTraits traits() {
        return new ProviderTraits(
                !iwarp,
                readTargetNeedsRemoteWrite(),
                queriesQueuePairs,
                driver.reportsLastSharedReceive(),
                iwarp,
                stated.onDemand());
    }

    /** Returns the one clock of a device that has timestamps. */
    DeviceClock clock() {
        if (clock == null) {
            clock = new DeviceClock(stated.kilohertz(), stated.tickMask());
        }
        return clock;
    }

    /** iWARP delivers a read's answer as a write to the reader's key. Only Soft-iWARP does not check that right. */
    private boolean readTargetNeedsRemoteWrite() {
        return iwarp && driver != Driver.SOFT_IWARP;
    }

    private Set<Capability> capabilities(ByteBuffer attr, DeviceProbe.Findings findings) {
        Set<Capability> found =
                EnumSet.of(Capability.PORT_STATE, Capability.DOMAIN_ISOLATION, Capability.QUEUE_PAIR_EVENTS);
        BiConsumer<Capability, Boolean> claim = (capability, has) -> {
            if (has) {
                found.add(capability);
            }
        };
        boolean datagrams = !iwarp && findings.types().contains(QueuePairType.UD);
        boolean connects = findings.types().contains(QueuePairType.RC);
        claim.accept(Capability.RELIABLE_CONNECTIONS, connects);
        claim.accept(Capability.CONNECT_BY_ADDRESS, connects);
        claim.accept(Capability.DATAGRAMS_BY_ADDRESS, connects && datagrams);
        claim.accept(Capability.SOLICITED_EVENTS, !driver.ignoresSolicited());
        claim.accept(Capability.TYPE_OF_SERVICE, connects && driver != Driver.SOFT_IWARP);
        claim.accept(Capability.CONNECT_BY_ENDPOINT, !iwarp);
        claim.accept(Capability.QUEUE_PAIR_REUSE, !iwarp);
        claim.accept(Capability.IMMEDIATE_DATA, !iwarp);
        claim.accept(Capability.ACKNOWLEDGED_DELIVERY, !iwarp);
        claim.accept(Capability.LOCAL_READ_TARGETS, !readTargetNeedsRemoteWrite());
        claim.accept(
                Capability.RNR_RETRY,
                !iwarp && (attr.getInt(DeviceAttr.DEVICE_CAP_FLAGS) & IBV_DEVICE_RC_RNR_NAK_GEN) != 0);
        claim.accept(
                Capability.UNRELIABLE_CONNECTIONS, !iwarp && findings.types().contains(QueuePairType.UC));
        claim.accept(Capability.DATAGRAMS, datagrams);
        claim.accept(Capability.MULTICAST, datagrams && attr.getInt(DeviceAttr.MAX_MCAST_GRP) > 0);
        claim.accept(Capability.PARTITION_KEYS, !iwarp && attr.getChar(DeviceAttr.MAX_PKEYS) > 0);
        claim.accept(Capability.COMPLETION_QUEUE_RESIZE, findings.resizesQueues());
        claim.accept(Capability.ATOMICS, attr.getInt(DeviceAttr.ATOMIC_CAP) != IBV_ATOMIC_NONE);
        claim.accept(Capability.GLOBAL_ATOMICS, attr.getInt(DeviceAttr.ATOMIC_CAP) == IBV_ATOMIC_GLOB);
        if (attr.getInt(DeviceAttr.MAX_SRQ) > 0 && Calls.pointerAt(context, IbvContext.OPS__POST_SRQ_RECV) != 0) {
            found.addAll(List.of(Capability.SHARED_QUEUES, Capability.SHARED_QUEUE_LIMIT));
            claim.accept(
                    Capability.SHARED_QUEUE_RESIZE,
                    (attr.getInt(DeviceAttr.DEVICE_CAP_FLAGS) & IBV_DEVICE_SRQ_RESIZE) != 0);
        }
        int windowFlags = IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B;
        if ((attr.getInt(DeviceAttr.DEVICE_CAP_FLAGS) & windowFlags) != 0
                && Calls.pointerAt(context, IbvContext.OPS__ALLOC_MW) != 0) {
            found.addAll(List.of(Capability.MEMORY_WINDOWS, Capability.REMOTE_INVALIDATION));
        }
        found.addAll(stated.claims());
        claim.accept(Capability.DMA_BUF, calls.library.has("ibv_reg_dmabuf_mr"));
        found.removeAll(findings.refused());
        claim.accept(Capability.DMA_BUF_TARGETS, found.contains(Capability.DMA_BUF) && !driver.copiesSmallMessages());
        return found;
    }

    PortInfo port(int port) {
        ByteBuffer attr = Calls.struct(PORT_ATTR_ROOM);
        calls.returningErrno("ibv_query_port", name + " port " + port, context, port, attr.array());
        boolean ethernet = attr.get(PortAttr.LINK_LAYER) == IBV_LINK_LAYER_ETHERNET;
        List<GidEntry> table = gids(port, attr.getInt(PortAttr.GID_TBL_LEN), ethernet);
        return new PortDescription(
                port,
                Codes.portState(attr.getInt(PortAttr.STATE)),
                ethernet ? PortInfo.LinkLayer.ETHERNET : PortInfo.LinkLayer.INFINIBAND,
                Codes.mtuBytes(attr.getInt(PortAttr.ACTIVE_MTU)),
                Codes.mtuBytes(attr.getInt(PortAttr.MAX_MTU)),
                Integer.toUnsignedLong(attr.getInt(PortAttr.MAX_MSG_SZ)),
                attr.getChar(PortAttr.LID),
                ethernet || (attr.get(PortAttr.FLAGS) & IBV_QPF_GRH_REQUIRED) != 0,
                attr.getChar(PortAttr.PKEY_TBL_LEN),
                iwarp ? asIwarp(table) : ethernet && !provider.isSoftware() ? markLocal(table) : table,
                iwarp ? iwarpAddresses(table) : List.of());
    }

    private static List<GidEntry> asIwarp(List<GidEntry> table) {
        return table.stream()
                .<GidEntry>map(entry -> new GidDescription(entry.index(), entry.gid(), GidEntry.Type.IWARP))
                .toList();
    }

    /** A device that network namespaces share lists the addresses of all of them. */
    private List<GidEntry> markLocal(List<GidEntry> table) {
        Set<Gid> own = HostAddresses.all().stream().map(Gid::of).collect(Collectors.toSet());
        // Soft-RoCE sends and receives only in the host's namespace, so a container's own addresses carry nothing.
        boolean usable = driver != Driver.SOFT_ROCE || !isInContainer(table, own);
        return table.stream()
                .<GidEntry>map(entry -> new GidDescription(
                        entry.index(), entry.gid(), entry.type(), usable && own.contains(entry.gid())))
                .toList();
    }

    /** Says whether the port has addresses elsewhere, and its own interface, whose MAC address is in GID 0, is not here. */
    private static boolean isInContainer(List<GidEntry> table, Set<Gid> own) {
        if (table.stream().allMatch(entry -> entry.gid().isLinkLocal() || own.contains(entry.gid()))) {
            return false;
        }
        byte[] gid = table.get(0).gid().toBytes();
        return !HostAddresses.hasInterface(
                new byte[] {(byte) (gid[8] ^ 2), gid[9], gid[10], gid[13], gid[14], gid[15]});
    }

    /** An iWARP port's GID starts with the MAC address of its interface. The software devices are on loopback. */
    private List<InetAddress> iwarpAddresses(List<GidEntry> table) {
        if (provider.isSoftware()) {
            return List.of(HostAddresses.loopback(name.endsWith("0") ? 1 : 2));
        }
        return table.isEmpty()
                ? List.of()
                : HostAddresses.withHardwareAddress(
                        Arrays.copyOf(table.get(0).gid().toBytes(), 6));
    }

    private List<GidEntry> gids(int port, int tableLength, boolean ethernet) {
        List<GidEntry> gids = new ArrayList<>();
        if (!readWholeTable(port, gids)) {
            boolean typed = calls.library.has("_ibv_query_gid_ex");
            for (int index = 0; index < tableLength; index++) {
                readEntry(port, index, typed, ethernet, gids);
            }
        }
        gids.removeIf(entry -> entry.gid().equals(Gid.NONE));
        return gids;
    }

    /** One call in place of up to a thousand, where the library has it and the table fits. */
    private boolean readWholeTable(int port, List<GidEntry> gids) {
        if (!calls.library.has("_ibv_query_gid_table")) {
            return false;
        }
        ByteBuffer table = Calls.struct(GID_TABLE_ROOM * IbvGidEntry.SIZE);
        long count = calls.library.callLong(
                "_ibv_query_gid_table", context, table.array(), (long) GID_TABLE_ROOM, 0, (long) IbvGidEntry.SIZE);
        for (int i = 0; i < count; i++) {
            int at = i * IbvGidEntry.SIZE;
            if (table.getInt(at + IbvGidEntry.PORT_NUM) == port) {
                gids.add(new GidDescription(
                        table.getInt(at + IbvGidEntry.GID_INDEX),
                        gidAt(table, at + IbvGidEntry.GID),
                        Codes.gidType(table.getInt(at + IbvGidEntry.GID_TYPE))));
            }
        }
        return count >= 0;
    }

    private void readEntry(int port, int index, boolean typed, boolean ethernet, List<GidEntry> gids) {
        ByteBuffer entry = Calls.struct(IbvGidEntry.SIZE);
        if (typed) {
            int errno = calls.library.callInt(
                    "_ibv_query_gid_ex", context, port, index, entry.array(), 0, (long) IbvGidEntry.SIZE);
            if (errno != 0 && errno != Errno.ENODATA) {
                throw Errno.failure("ibv_query_gid_ex", name + " port " + port, errno);
            }
        } else {
            calls.settingErrno("ibv_query_gid", name + " port " + port, context, port, index, entry.array());
            entry.putInt(IbvGidEntry.GID_TYPE, ethernet ? typeFromSysfs(port, index) : 0);
        }
        gids.add(new GidDescription(
                index, gidAt(entry, IbvGidEntry.GID), Codes.gidType(entry.getInt(IbvGidEntry.GID_TYPE))));
    }

    /** Before release 32, libibverbs had no public call for a GID's type. */
    private int typeFromSysfs(int port, int index) {
        Path file = Path.of("/sys/class/infiniband", name, "ports/" + port, "gid_attrs/types/" + index);
        try {
            return Files.readString(file).contains("v2") ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
        } catch (IOException hole) {
            return IBV_GID_TYPE_ROCE_V1;
        }
    }

    static Gid gidAt(ByteBuffer struct, int offset) {
        return Gid.of(Arrays.copyOfRange(struct.array(), offset, offset + 16));
    }
}

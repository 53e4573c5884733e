package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import io.verbs4j.internal.ibverbs.ExtendedLayouts.DeviceAttrEx;
import io.verbs4j.internal.spi.OnDemandUse;
import io.verbs4j.model.Capability;
import io.verbs4j.model.QueuePairType;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What a device states in the extended part of its {@code ibv_device_attr_ex}. */
record ExtendedAttributes(ByteBuffer attr) {
    /** The kernel's {@code IB_UVERBS_DEVICE_ATOMIC_WRITE}, for which libibverbs has no name. */
    private static final long KERNELS_ATOMIC_WRITE = 1L << 40;

    /** Returns the capabilities that the device claims. Its provider may still lack some; {@link DeviceProbe} tries those. */
    Set<Capability> claims() {
        Set<Capability> claims = EnumSet.noneOf(Capability.class);
        if ((attr.getLong(DeviceAttrEx.DEVICE_CAP_FLAGS_EX) & KERNELS_ATOMIC_WRITE) != 0) {
            claims.add(Capability.ATOMIC_WRITE);
        }
        if (kilohertz() > 0 && tickMask() != 0) {
            claims.add(Capability.COMPLETION_TIMESTAMPS);
        }
        if (moderationCount() > 0 && moderationMicros() > 0) {
            claims.add(Capability.EVENT_MODERATION);
        }
        long general = attr.getLong(DeviceAttrEx.ODP_CAPS__GENERAL_CAPS);
        if ((general & IBV_ODP_SUPPORT) != 0
                && onDemand(QueuePairType.RC).containsAll(Set.of(OnDemandUse.REQUESTS, OnDemandUse.RECEIVES))) {
            claims.add(Capability.ON_DEMAND_PAGING);
            claims.add(Capability.PREFETCH);
            if ((general & IBV_ODP_SUPPORT_IMPLICIT) != 0) {
                claims.add(Capability.IMPLICIT_REGIONS);
            }
        }
        return claims;
    }

    Map<QueuePairType, Set<OnDemandUse>> onDemand() {
        return Stream.of(QueuePairType.values()).collect(Collectors.toUnmodifiableMap(type -> type, this::onDemand));
    }

    private Set<OnDemandUse> onDemand(QueuePairType type) {
        int bits =
                switch (type) {
                    case RC -> attr.getInt(DeviceAttrEx.ODP_CAPS__PER_TRANSPORT_CAPS__RC_ODP_CAPS);
                    case UC -> attr.getInt(DeviceAttrEx.ODP_CAPS__PER_TRANSPORT_CAPS__UC_ODP_CAPS);
                    case UD -> attr.getInt(DeviceAttrEx.ODP_CAPS__PER_TRANSPORT_CAPS__UD_ODP_CAPS);
                };
        int requests = IBV_ODP_SUPPORT_SEND
                | (type != QueuePairType.UD ? IBV_ODP_SUPPORT_WRITE : 0)
                | (type == QueuePairType.RC ? IBV_ODP_SUPPORT_READ : 0);
        Set<OnDemandUse> uses = EnumSet.noneOf(OnDemandUse.class);
        for (OnDemandUse use : OnDemandUse.values()) {
            int needed =
                    switch (use) {
                        case REQUESTS -> requests;
                        case RECEIVES -> IBV_ODP_SUPPORT_RECV;
                        case SHARED_RECEIVES -> IBV_ODP_SUPPORT_SRQ_RECV;
                        case ATOMICS -> IBV_ODP_SUPPORT_ATOMIC;
                    };
            if ((bits & needed) == needed) {
                uses.add(use);
            }
        }
        return uses;
    }

    long kilohertz() {
        return attr.getLong(DeviceAttrEx.HCA_CORE_CLOCK);
    }

    long tickMask() {
        return attr.getLong(DeviceAttrEx.COMPLETION_TIMESTAMP_MASK);
    }

    long moderationCount() {
        return attr.getChar(DeviceAttrEx.CQ_MOD_CAPS__MAX_CQ_COUNT);
    }

    long moderationMicros() {
        return attr.getChar(DeviceAttrEx.CQ_MOD_CAPS__MAX_CQ_PERIOD);
    }
}

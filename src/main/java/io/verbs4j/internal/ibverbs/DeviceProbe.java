package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import io.verbs4j.internal.ibverbs.ExtendedLayouts.QpInitAttrEx;
import io.verbs4j.internal.ibverbs.Layouts.QpAttr;
import io.verbs4j.internal.ibverbs.Layouts.QpCap;
import io.verbs4j.internal.ibverbs.Layouts.QpInitAttr;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.model.Capability;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Finds out what no attribute states by trying it, once for each device. Thread-safe. */
final class DeviceProbe {
    /** {@code refused} holds the extended capabilities that were tried, and are not there. */
    record Findings(
            Set<QueuePairType> types, boolean resizesQueues, boolean queriesQueuePairs, Set<Capability> refused) {}

    private record Identity(String name, ByteBuffer attributes) {}

    /** For a device that is out of resources: a call that it lacks then fails with the driver's own error. */
    private static final Findings UNKNOWN = new Findings(Set.of(QueuePairType.values()), true, true, Set.of());

    private static final List<Integer> ABSENT = List.of(Errno.EOPNOTSUPP, Errno.ENOSYS, Errno.EPROTONOSUPPORT);

    private static final List<Integer> LACKING =
            List.of(Errno.EOPNOTSUPP, Errno.ENOSYS, Errno.EPROTONOSUPPORT, Errno.EINVAL);

    private final Map<Identity, Findings> known = new ConcurrentHashMap<>();

    Findings findings(ExtendedVerbs device, ByteBuffer attributes) {
        Identity identity = new Identity(device.name(), attributes);
        Findings findings = known.get(identity);
        if (findings == null) {
            try {
                findings = tryOut(device, new ExtendedAttributes(attributes).claims());
                known.put(identity, findings);
            } catch (RdmaException e) {
                return UNKNOWN;
            }
        }
        return findings;
    }

    private static Findings tryOut(ExtendedVerbs device, Set<Capability> claims) {
        Calls calls = device.calls();
        long context = device.context();
        String name = device.name();
        long domain = calls.create("ibv_alloc_pd", name, context);
        try {
            long queue = calls.create("ibv_create_cq", name, context, 16, 0L, 0L, 0);
            try {
                return tryOut(calls, domain, queue, name, refused(device, claims, domain, queue));
            } finally {
                destroy(calls, "ibv_destroy_cq", name, queue);
            }
        } finally {
            destroy(calls, "ibv_dealloc_pd", name, domain);
        }
    }

    private static Findings tryOut(Calls calls, long domain, long queue, String name, Set<Capability> refused) {
        boolean resizes = works(Calls.errnoOf(calls.library.callInt("ibv_resize_cq", queue, 64)), name);
        boolean queries = true;
        Set<QueuePairType> types = EnumSet.noneOf(QueuePairType.class);
        for (QueuePairType type : QueuePairType.values()) {
            ByteBuffer attr = smallQueuePair(type, queue);
            long pair = calls.library.callLong("ibv_create_qp", domain, attr.array());
            if (pair == 0) {
                works(SharedLibrary.errno(), name);
                continue;
            }
            try {
                types.add(type);
                int result =
                        calls.library.callInt("ibv_query_qp", pair, new byte[QpAttr.SIZE], IBV_QP_STATE, attr.array());
                queries &= works(Calls.errnoOf(result), name);
            } finally {
                destroy(calls, "ibv_destroy_qp", name, pair);
            }
        }
        return new Findings(types, resizes, queries, refused);
    }

    private static ByteBuffer smallQueuePair(QueuePairType type, long queue) {
        return Calls.struct(QpInitAttrEx.SIZE)
                .putLong(QpInitAttr.SEND_CQ, queue)
                .putLong(QpInitAttr.RECV_CQ, queue)
                .putInt(QpInitAttr.CAP + QpCap.MAX_SEND_WR, 4)
                .putInt(QpInitAttr.CAP + QpCap.MAX_RECV_WR, 4)
                .putInt(QpInitAttr.CAP + QpCap.MAX_SEND_SGE, 1)
                .putInt(QpInitAttr.CAP + QpCap.MAX_RECV_SGE, 1)
                .putInt(QpInitAttr.QP_TYPE, Codes.type(type));
    }

    /** The kernel can claim what an older provider lacks, and nothing states whether a driver takes a dma-buf. */
    private static Set<Capability> refused(ExtendedVerbs device, Set<Capability> claims, long domain, long queue) {
        Set<Capability> refused = EnumSet.noneOf(Capability.class);
        if (claims.contains(Capability.ATOMIC_WRITE)
                && !made(
                        device,
                        device.createAtomicWriter(domain, smallQueuePair(QueuePairType.RC, queue)),
                        "ibv_destroy_qp")) {
            refused.add(Capability.ATOMIC_WRITE);
        }
        if (claims.contains(Capability.COMPLETION_TIMESTAMPS)
                && !made(
                        device,
                        device.createCompletionQueue(16, 0, 0, ExtendedVerbs.TIMESTAMPED_FIELDS),
                        "ibv_destroy_cq")) {
            refused.add(Capability.COMPLETION_TIMESTAMPS);
        }
        // The next two name nothing, so a driver that has the call complains of the argument.
        if (claims.contains(Capability.PREFETCH) && ABSENT.contains(device.prefetch(domain, 0, 0, 0, false))) {
            refused.add(Capability.PREFETCH);
        }
        SharedLibrary library = device.calls().library;
        if (library.has("ibv_reg_dmabuf_mr") && library.callLong("ibv_reg_dmabuf_mr", domain, 0L, 1L, 0L, -1, 0) == 0) {
            int errno = SharedLibrary.errno();
            if (errno != Errno.EBADF) {
                if (errno == Errno.ENOMEM) {
                    throw Errno.failure("a trial call", device.name(), errno);
                }
                refused.add(Capability.DMA_BUF);
            }
        }
        return refused;
    }

    /** Says whether an extended creation worked, and destroys what it made. */
    private static boolean made(ExtendedVerbs device, long result, String destroy) {
        if (result < 0) {
            return works((int) -result, device.name());
        }
        destroy(device.calls(), destroy, device.name(), result);
        return true;
    }

    /** Throws for an error that says nothing of what the device can do. */
    private static boolean works(int errno, String name) {
        if (errno != 0 && !LACKING.contains(errno)) {
            throw Errno.failure("a trial call", name, errno);
        }
        return errno == 0;
    }

    private static void destroy(Calls calls, String call, String name, long handle) {
        try {
            calls.destroy(call, name, handle);
        } catch (RdmaException first) {
            calls.destroy(call, name, handle);
        }
    }
}

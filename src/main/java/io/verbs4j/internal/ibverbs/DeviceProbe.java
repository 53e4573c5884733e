package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import io.verbs4j.internal.ibverbs.Layouts.QpAttr;
import io.verbs4j.internal.ibverbs.Layouts.QpCap;
import io.verbs4j.internal.ibverbs.Layouts.QpInitAttr;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.SharedLibrary;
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
    record Findings(Set<QueuePairType> types, boolean resizesQueues, boolean queriesQueuePairs) {}

    private record Identity(String name, ByteBuffer attributes) {}

    /** For a device that is out of resources: a call that it lacks then fails with the driver's own error. */
    private static final Findings UNKNOWN = new Findings(Set.of(QueuePairType.values()), true, true);

    private static final List<Integer> LACKING =
            List.of(Errno.EOPNOTSUPP, Errno.ENOSYS, Errno.EPROTONOSUPPORT, Errno.EINVAL);

    private final Map<Identity, Findings> known = new ConcurrentHashMap<>();

    Findings findings(Calls calls, long context, String name, ByteBuffer attributes) {
        Identity identity = new Identity(name, attributes);
        Findings findings = known.get(identity);
        if (findings == null) {
            try {
                findings = tryOut(calls, context, name);
                known.put(identity, findings);
            } catch (RdmaException e) {
                return UNKNOWN;
            }
        }
        return findings;
    }

    private static Findings tryOut(Calls calls, long context, String name) {
        long domain = calls.create("ibv_alloc_pd", name, context);
        try {
            long queue = calls.create("ibv_create_cq", name, context, 16, 0L, 0L, 0);
            try {
                return tryOut(calls, domain, queue, name);
            } finally {
                destroy(calls, "ibv_destroy_cq", name, queue);
            }
        } finally {
            destroy(calls, "ibv_dealloc_pd", name, domain);
        }
    }

    private static Findings tryOut(Calls calls, long domain, long queue, String name) {
        boolean resizes = works(Calls.errnoOf(calls.library.callInt("ibv_resize_cq", queue, 64)), name);
        boolean queries = true;
        Set<QueuePairType> types = EnumSet.noneOf(QueuePairType.class);
        for (QueuePairType type : QueuePairType.values()) {
            ByteBuffer attr = Calls.struct(QpInitAttr.SIZE)
                    .putLong(QpInitAttr.SEND_CQ, queue)
                    .putLong(QpInitAttr.RECV_CQ, queue)
                    .putInt(QpInitAttr.CAP + QpCap.MAX_SEND_WR, 4)
                    .putInt(QpInitAttr.CAP + QpCap.MAX_RECV_WR, 4)
                    .putInt(QpInitAttr.CAP + QpCap.MAX_SEND_SGE, 1)
                    .putInt(QpInitAttr.CAP + QpCap.MAX_RECV_SGE, 1)
                    .putInt(QpInitAttr.QP_TYPE, Codes.type(type));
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
        return new Findings(types, resizes, queries);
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

package io.verbs4j.internal.ibverbs;

import io.verbs4j.internal.ibverbs.Layouts.IbvContext;
import io.verbs4j.internal.ibverbs.Layouts.SrqAttr;
import io.verbs4j.internal.ibverbs.Layouts.SrqInitAttr;
import io.verbs4j.internal.spi.NativeSharedQueue;
import io.verbs4j.internal.spi.ReceiveChain;
import io.verbs4j.model.RdmaException;
import java.nio.ByteBuffer;

/** An {@code ibv_srq}. */
record IbvSharedQueue(IbvContextDevice device, long handle, int segments) implements NativeSharedQueue {
    static IbvSharedQueue create(IbvDomain domain, int depth, int segments) {
        IbvContextDevice device = domain.device();
        ByteBuffer attr = Calls.struct(SrqInitAttr.SIZE)
                .putInt(SrqInitAttr.ATTR + SrqAttr.MAX_WR, depth)
                .putInt(SrqInitAttr.ATTR + SrqAttr.MAX_SGE, segments);
        long handle = device.calls.create(
                "ibv_create_srq", depth + " receives on " + device.name, domain.handle(), attr.array());
        return new IbvSharedQueue(device, handle, segments);
    }

    @Override
    public ReceiveChain newReceiveChain(int depth) {
        return new IbvReceiveChain(
                "ibv_post_srq_recv", device.operation(IbvContext.OPS__POST_SRQ_RECV), handle, depth, segments);
    }

    @Override
    public void resize(int depth) {
        ByteBuffer attr = Calls.struct(SrqAttr.SIZE).putInt(SrqAttr.MAX_WR, depth);
        device.calls.returningErrno(
                "ibv_modify_srq",
                depth + " receives on " + device.name,
                handle,
                attr.array(),
                Constants.IBV_SRQ_MAX_WR);
    }

    @Override
    public void setLimit(int limit) {
        ByteBuffer attr = Calls.struct(SrqAttr.SIZE).putInt(SrqAttr.SRQ_LIMIT, limit);
        device.calls.returningErrno("ibv_modify_srq", device.name, handle, attr.array(), Constants.IBV_SRQ_LIMIT);
        device.armedLimits.put(handle, limit);
    }

    @Override
    public int queryLimit() {
        ByteBuffer attr = Calls.struct(SrqAttr.SIZE);
        try {
            device.calls.returningErrno("ibv_query_srq", device.name, handle, attr.array());
        } catch (RdmaException e) {
            if (e.reason() == RdmaException.Reason.UNSUPPORTED) {
                return device.armedLimits.getOrDefault(handle, 0);
            }
            throw e;
        }
        return attr.getInt(SrqAttr.SRQ_LIMIT);
    }

    @Override
    public void destroy() {
        device.armedLimits.remove(handle);
        device.calls.destroy("ibv_destroy_srq", device.name, handle);
    }
}

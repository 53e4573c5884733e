package io.verbs4j.internal.ibverbs;

import io.verbs4j.internal.ibverbs.ExtendedLayouts.QpInitAttrEx;
import io.verbs4j.internal.ibverbs.Layouts.IbvContext;
import io.verbs4j.internal.ibverbs.Layouts.IbvQp;
import io.verbs4j.internal.ibverbs.Layouts.QpAttr;
import io.verbs4j.internal.ibverbs.Layouts.QpCap;
import io.verbs4j.internal.ibverbs.Layouts.QpInitAttr;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.internal.spi.NativeSharedQueue;
import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.internal.spi.ReceiveChain;
import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Gid;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import java.nio.ByteBuffer;

/** An {@code ibv_qp}. */
final class IbvQueuePair implements NativeQueuePair {
    private final IbvContextDevice device;
    private QueuePairShape shape;
    private long handle;
    private int number;
    private boolean destroyed;

    private IbvQueuePair(IbvContextDevice device, QueuePairShape shape) {
        this.device = device;
        this.shape = shape;
    }

    static IbvQueuePair create(IbvDomain domain, QueuePairShape shape) {
        NativeSharedQueue shared = shape.sharedQueue();
        ByteBuffer attr = Calls.struct(QpInitAttrEx.SIZE)
                .putLong(QpInitAttr.SEND_CQ, shape.sendCompletions().handle())
                .putLong(QpInitAttr.RECV_CQ, shape.receiveCompletions().handle())
                .putLong(QpInitAttr.SRQ, shared == null ? 0 : shared.handle())
                .putInt(QpInitAttr.CAP + QpCap.MAX_SEND_WR, shape.sendDepth())
                .putInt(QpInitAttr.CAP + QpCap.MAX_RECV_WR, shape.receiveDepth())
                .putInt(QpInitAttr.CAP + QpCap.MAX_SEND_SGE, shape.sendSegments())
                .putInt(QpInitAttr.CAP + QpCap.MAX_RECV_SGE, shape.receiveSegments())
                .putInt(QpInitAttr.CAP + QpCap.MAX_INLINE_DATA, shape.maxInline())
                .putInt(QpInitAttr.QP_TYPE, Codes.type(shape.type()));
        IbvContextDevice device = domain.device();
        IbvQueuePair pair = new IbvQueuePair(device, shape);
        String subject = shape.describe(device.name);
        pair.handle = shape.atomicWrites()
                ? ExtendedVerbs.created(
                        device.extended.createAtomicWriter(domain.handle(), attr), "ibv_create_qp_ex", subject)
                : device.calls.create("ibv_create_qp", subject, domain.handle(), attr.array());
        try {
            pair.number = Calls.intAt(pair.handle, IbvQp.QP_NUM);
            int granted = attr.getInt(QpInitAttr.CAP + QpCap.MAX_INLINE_DATA);
            pair.shape = shape.withMaxInline(device.queries.driver().ignoresInline() ? 0 : granted);
            return pair;
        } catch (RuntimeException | Error e) {
            pair.destroyNow();
            throw e;
        }
    }

    @Override
    public long handle() {
        return handle;
    }

    @Override
    public int number() {
        return number;
    }

    @Override
    public QueuePairShape shape() {
        return shape;
    }

    @Override
    public long tag() {
        return number;
    }

    @Override
    public SendChain newSendChain() {
        long post = device.operation(IbvContext.OPS__POST_SEND);
        if (!shape.atomicWrites()) {
            return new IbvSendChain(post, handle, shape.sendDepth(), shape.sendSegments());
        }
        long extended = device.calls.create("ibv_qp_to_qp_ex", toString(), handle);
        return new ExtendedSendChain(post, handle, extended, shape.sendDepth(), shape.sendSegments());
    }

    @Override
    public ReceiveChain newReceiveChain() {
        long post = device.operation(IbvContext.OPS__POST_RECV);
        return new IbvReceiveChain("ibv_post_recv", post, handle, shape.receiveDepth(), shape.receiveSegments());
    }

    @Override
    public void modify(QueuePairAttributes attributes) {
        ByteBuffer attr = Calls.struct(QpAttr.SIZE);
        modify(attr, AttributeCodec.encode(attributes, attr), attributes.toString());
    }

    void modify(ByteBuffer attr, int mask, String change) {
        device.calls.returningErrno("ibv_modify_qp", this + " " + change, handle, attr.array(), mask);
    }

    @Override
    public QueuePairAttributes query() {
        ByteBuffer attr = Calls.struct(QpAttr.SIZE);
        device.calls.returningErrno(
                "ibv_query_qp", toString(), handle, attr.array(), AttributeCodec.QUERY_MASK, new byte[QpInitAttr.SIZE]);
        QueuePairAttributes now = AttributeCodec.decode(attr, AttributeCodec.QUERY_MASK);
        QueuePairState state = now.get(QueuePairAttribute.STATE).orElse(QueuePairState.ERROR);
        // iWARP reports a closing connection as SQD and a terminated one as SQE. Neither can carry traffic again.
        return device.queries.isIwarp() && state.compareTo(QueuePairState.RTS) > 0
                ? now.with(QueuePairAttribute.STATE, QueuePairState.ERROR)
                : now;
    }

    @Override
    public void attach(Gid group, int lid) {
        device.calls.returningErrno("ibv_attach_mcast", this + ", group " + group, handle, group.toBytes(), lid);
    }

    @Override
    public void detach(Gid group, int lid) {
        int result = device.calls.library.callInt("ibv_detach_mcast", handle, group.toBytes(), lid);
        Calls.checkDestroyed("ibv_detach_mcast", this + ", group " + group, result);
    }

    @Override
    public void destroy() {
        if (!device.abandoned.destroyLater(this)) {
            destroyNow();
        }
    }

    void destroyNow() {
        if (!destroyed) {
            device.calls.destroy("ibv_destroy_qp", toString(), handle);
            destroyed = true;
        }
    }

    @Override
    public String toString() {
        return "queue pair " + number + " on " + device.name;
    }
}

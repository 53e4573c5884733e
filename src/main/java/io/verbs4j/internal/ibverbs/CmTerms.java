package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;
import static io.verbs4j.model.QueuePairAttribute.*;

import io.verbs4j.internal.ibverbs.Layouts.AhAttr;
import io.verbs4j.internal.ibverbs.Layouts.ConnParam;
import io.verbs4j.internal.ibverbs.Layouts.QpAttr;
import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.Tuning;
import io.verbs4j.model.Access;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** One side's terms for a connection, as the parameters that it offers and the attributes that its queue pair gets. */
record CmTerms(IbvQueuePair queuePair, Handshake handshake) {
    /** The arguments of one {@code ibv_modify_qp}. */
    record Step(QueuePairState state, ByteBuffer attr, int mask) {}

    /** Returns an {@code rdma_conn_param}, followed by its private data. */
    NativeBlock parameters(int initiatorDepth, int responderDepth) {
        byte[] data = handshake.options().privateData();
        NativeBlock block = new NativeBlock((long) ConnParam.SIZE + data.length);
        block.bytes()
                .putLong(ConnParam.PRIVATE_DATA, data.length == 0 ? 0 : block.address() + ConnParam.SIZE)
                .put(ConnParam.PRIVATE_DATA_LEN, (byte) data.length)
                .put(ConnParam.RESPONDER_RESOURCES, (byte) responderDepth)
                .put(ConnParam.INITIATOR_DEPTH, (byte) initiatorDepth)
                .put(ConnParam.FLOW_CONTROL, (byte) 1)
                .put(ConnParam.RETRY_COUNT, (byte) handshake.tuning().get(RETRY_COUNT))
                .put(ConnParam.RNR_RETRY_COUNT, (byte) handshake.tuning().get(RNR_RETRY_COUNT))
                .put(ConnParam.SRQ, (byte) (queuePair.shape().sharedQueue() == null ? 0 : 1))
                .putInt(ConnParam.QP_NUM, queuePair.number())
                .put(ConnParam.SIZE, data);
        return block;
    }

    /** Returns the way to RTS on InfiniBand and RoCE: what the connection manager worked out, under our own settings. */
    List<Step> steps(Calls calls, Driver driver, long id, String subject) {
        List<Step> steps = new ArrayList<>();
        for (QueuePairState state : List.of(QueuePairState.INIT, QueuePairState.RTR, QueuePairState.RTS)) {
            ByteBuffer attr = Calls.struct(QpAttr.SIZE).putInt(QpAttr.QP_STATE, Codes.encode(Codes.STATES, state));
            int[] mask = {0};
            calls.settingErrno("rdma_init_qp_attr", subject, id, attr.array(), mask);
            override(attr, driver);
            steps.add(new Step(state, attr, mask[0]));
        }
        return steps;
    }

    /** Sets what concerns only this end. The MTU, the P_Key and the GIDs are the route's, since both ends must agree. */
    private void override(ByteBuffer attr, Driver driver) {
        Tuning tuning = handshake.tuning();
        attr.putInt(QpAttr.QP_ACCESS_FLAGS, Codes.flags(handshake.access()))
                .put(QpAttr.MIN_RNR_TIMER, (byte) tuning.get(RNR_TIMER))
                .put(QpAttr.RETRY_CNT, (byte) tuning.get(RETRY_COUNT))
                .put(QpAttr.RNR_RETRY, (byte) tuning.get(RNR_RETRY_COUNT));
        tuning.chosen().get(ACK_TIMEOUT).ifPresent(exponent -> attr.put(QpAttr.TIMEOUT, exponent.byteValue()));
        Integer serviceLevel = tuning.serviceLevel();
        if (serviceLevel != null && !driver.ignoresServiceLevel()) {
            attr.put(QpAttr.AH_ATTR + AhAttr.SL, serviceLevel.byteValue());
        }
        Integer trafficClass = tuning.trafficClass();
        if (trafficClass != null) {
            attr.put(QpAttr.AH_ATTR + AhAttr.GRH__TRAFFIC_CLASS, trafficClass.byteValue());
        }
        lower(attr, QpAttr.MAX_DEST_RD_ATOMIC, handshake.responderDepth());
        lower(attr, QpAttr.MAX_RD_ATOMIC, handshake.initiatorDepth());
    }

    private static void lower(ByteBuffer attr, int offset, int most) {
        attr.put(offset, (byte) Math.min(attr.get(offset) & 0xff, most));
    }

    /** Returns the attributes that a queue pair has after some steps. */
    static QueuePairAttributes after(List<Step> steps) {
        QueuePairAttributes all = QueuePairAttributes.empty();
        for (Step step : steps) {
            all = all.withAll(AttributeCodec.decode(step.attr, step.mask & ~IBV_QP_STATE));
        }
        return all;
    }

    /** Returns all that an iWARP connection has. TCP does the retries, and only regions limit the peer's access. */
    static QueuePairAttributes onIwarp(int port, int mtu, int initiatorDepth, int responderDepth) {
        return QueuePairAttributes.empty()
                .with(PORT, port)
                .with(MTU, mtu)
                .with(ACCESS, Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                .with(RNR_RETRY_COUNT, 0)
                .with(INITIATOR_DEPTH, initiatorDepth)
                .with(RESPONDER_DEPTH, responderDepth);
    }
}

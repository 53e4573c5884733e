package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import com.sun.jna.Pointer;
import io.verbs4j.internal.ibverbs.ExtendedLayouts.ContextEnd;
import io.verbs4j.internal.ibverbs.ExtendedLayouts.CqInitAttrEx;
import io.verbs4j.internal.ibverbs.ExtendedLayouts.DeviceAttrEx;
import io.verbs4j.internal.ibverbs.ExtendedLayouts.IbvSge;
import io.verbs4j.internal.ibverbs.ExtendedLayouts.ModifyCqAttr;
import io.verbs4j.internal.ibverbs.ExtendedLayouts.QpInitAttrEx;
import io.verbs4j.internal.ibverbs.ExtendedLayouts.ValuesEx;
import io.verbs4j.internal.ibverbs.ExtendedLayouts.VerbsContext;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.SharedLibrary;
import java.nio.ByteBuffer;

/**
 * The calls that {@code verbs.h} makes inline, through the {@code verbs_context} that lies before an {@code ibv_context}.
 * Each behaves as the inline does, so one that the provider lacks fails with EOPNOTSUPP.
 */
record ExtendedVerbs(Calls calls, long context, String name) {
    /** The fields of {@code ibv_wc} that the library reads. */
    static final int STANDARD_FIELDS = IBV_WC_EX_WITH_BYTE_LEN
            | IBV_WC_EX_WITH_IMM
            | IBV_WC_EX_WITH_QP_NUM
            | IBV_WC_EX_WITH_SRC_QP
            | IBV_WC_EX_WITH_SLID
            | IBV_WC_EX_WITH_SL;

    static final int TIMESTAMPED_FIELDS = STANDARD_FIELDS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;

    /** What {@code abi_compat} holds if there is a {@code verbs_context}. */
    private static final long ABI_IS_EXTENDED = -1;

    private long function(int distance) {
        boolean present = new Pointer(context).getLong(ContextEnd.ABI_COMPAT) == ABI_IS_EXTENDED
                && new Pointer(context).getLong(-VerbsContext.SZ) >= ContextEnd.SIZE + distance;
        return present ? Calls.pointerAt(context, -distance) : 0;
    }

    private int errnoOf(int slot, Object... arguments) {
        long function = function(slot);
        return function == 0 ? Errno.EOPNOTSUPP : Calls.errnoOf((int) SharedLibrary.callAt(function, arguments));
    }

    /** Returns the new object, or the error number negated. */
    private long create(int slot, ByteBuffer attr) {
        long function = function(slot);
        if (function == 0) {
            return -Errno.EOPNOTSUPP;
        }
        long created = SharedLibrary.callAt(function, context, attr.array());
        return created != 0 ? created : -(SharedLibrary.errno() != 0 ? SharedLibrary.errno() : Errno.EOPNOTSUPP);
    }

    /** Returns an {@code ibv_device_attr_ex}, whose extended fields are zero if the provider has none. */
    ByteBuffer queryDevice() {
        ByteBuffer attr = Calls.struct(DeviceAttrEx.SIZE);
        int errno = errnoOf(VerbsContext.QUERY_DEVICE_EX, context, 0L, attr.array(), (long) DeviceAttrEx.SIZE);
        if (errno == Errno.EOPNOTSUPP || errno == Errno.ENOSYS) {
            attr = Calls.struct(DeviceAttrEx.SIZE);
            calls.returningErrno("ibv_query_device", name, context, attr.array());
        } else if (errno != 0) {
            throw Errno.failure("ibv_query_device_ex", name, errno);
        }
        return attr;
    }

    /**
     * Returns an {@code ibv_qp} that can build atomic writes, or the error number negated.
     *
     * @param attr an {@code ibv_qp_init_attr_ex} whose plain fields are set
     */
    long createAtomicWriter(long domain, ByteBuffer attr) {
        attr.putInt(QpInitAttrEx.COMP_MASK, IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
                .putLong(QpInitAttrEx.PD, domain)
                .putLong(QpInitAttrEx.SEND_OPS_FLAGS, IBV_QP_EX_WITH_ATOMIC_WRITE);
        return create(VerbsContext.CREATE_QP_EX, attr);
    }

    /** Returns an {@code ibv_cq_ex}, or the error number negated. */
    long createCompletionQueue(int capacity, long channel, int vector, int fields) {
        ByteBuffer attr = Calls.struct(CqInitAttrEx.SIZE)
                .putInt(CqInitAttrEx.CQE, capacity)
                .putLong(CqInitAttrEx.CHANNEL, channel)
                .putInt(CqInitAttrEx.COMP_VECTOR, vector)
                .putLong(CqInitAttrEx.WC_FLAGS, fields);
        return create(VerbsContext.CREATE_CQ_EX, attr);
    }

    /** Passes on what one of the two calls above has created, or throws its error. */
    static long created(long result, String call, String subject) {
        if (result < 0) {
            throw Errno.failure(call, subject, (int) -result);
        }
        return result;
    }

    void moderate(long queue, int count, int micros) {
        ByteBuffer attr = Calls.struct(ModifyCqAttr.SIZE)
                .putInt(ModifyCqAttr.ATTR_MASK, IBV_CQ_ATTR_MODERATE)
                .putShort(ModifyCqAttr.MODERATE__CQ_COUNT, (short) count)
                .putShort(ModifyCqAttr.MODERATE__CQ_PERIOD, (short) micros);
        int errno = errnoOf(VerbsContext.MODIFY_CQ, queue, attr.array());
        if (errno != 0) {
            throw Errno.failure("ibv_modify_cq", name, errno);
        }
    }

    long readTicks() {
        ByteBuffer values = Calls.struct(ValuesEx.SIZE).putInt(ValuesEx.COMP_MASK, IBV_VALUES_MASK_RAW_CLOCK);
        int errno = errnoOf(VerbsContext.QUERY_RT_VALUES, context, values.array());
        if (errno != 0 || (values.getInt(ValuesEx.COMP_MASK) & IBV_VALUES_MASK_RAW_CLOCK) == 0) {
            throw Errno.failure("ibv_query_rt_values_ex", name, errno != 0 ? errno : Errno.EOPNOTSUPP);
        }
        // It is a timespec in name only: providers put the whole count of ticks into the nanoseconds.
        return values.getLong(ValuesEx.RAW_CLOCK__TV_SEC) * 1_000_000_000L
                + values.getLong(ValuesEx.RAW_CLOCK__TV_NSEC);
    }

    /** Fetches pages and waits for them. Returns 0, or the error number. */
    int prefetch(long domain, long address, int length, int localKey, boolean forWriting) {
        ByteBuffer range = Calls.struct(IbvSge.SIZE)
                .putLong(IbvSge.ADDR, address)
                .putInt(IbvSge.LENGTH, length)
                .putInt(IbvSge.LKEY, localKey);
        int advice = forWriting ? IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE : IBV_ADVISE_MR_ADVICE_PREFETCH;
        return errnoOf(VerbsContext.ADVISE_MR, domain, advice, IBV_ADVISE_MR_FLAG_FLUSH, range.array(), 1);
    }
}

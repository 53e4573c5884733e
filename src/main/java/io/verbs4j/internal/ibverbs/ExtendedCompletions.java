package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import com.sun.jna.Pointer;
import io.verbs4j.internal.ibverbs.ExtendedLayouts.CqEx;
import io.verbs4j.internal.ibverbs.ExtendedLayouts.PollCqAttr;
import io.verbs4j.internal.ibverbs.Layouts.IbvWc;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.os.PointerCall;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/** Polls an {@code ibv_cq_ex}, where each field costs a call, and copies its entries out as {@code ibv_wc}s. */
final class ExtendedCompletions extends IbvCompletions {
    private final long queue;

    /** The queue's own struct, which is read only inside a poll. */
    private final ByteBuffer fields;

    private final NativeBlock pollAttr = new NativeBlock(PollCqAttr.SIZE);
    private final @Nullable DeviceClock clock;
    private final long[] timestamps;

    /** Takes a clock if the queue was made with timestamps. */
    ExtendedCompletions(long queue, int capacity, boolean softRoce, @Nullable DeviceClock clock) {
        super(0, queue, capacity, softRoce);
        this.queue = queue;
        this.clock = clock;
        fields = new Pointer(queue)
                .getByteBuffer(0, CqEx.READ_COMPLETION_TS + Long.BYTES)
                .order(ByteOrder.nativeOrder());
        timestamps = new long[capacity];
    }

    /**
     * Takes one entry between each start and end. With Soft-RoCE's provider before release 55, an {@code ibv_end_poll}
     * after {@code ibv_next_poll} has found the queue empty steps past its end, and false entries follow.
     */
    @Override
    public int poll(int limit) {
        int count = 0;
        while (count < limit) {
            int result = (int) PointerCall.call(fields.getLong(CqEx.START_POLL), queue, pollAttr.address());
            if (result != 0) {
                return count > 0 || result == Errno.ENOENT ? count : -Math.abs(result);
            }
            try {
                copy(count++);
            } finally {
                call(CqEx.END_POLL);
            }
        }
        return count;
    }

    private long call(int slot) {
        return PointerCall.call(fields.getLong(slot), queue, 0);
    }

    private void copy(int index) {
        int at = index * IbvWc.SIZE;
        int status = fields.getInt(CqEx.STATUS);
        bytes.putLong(at + IbvWc.WR_ID, fields.getLong(CqEx.WR_ID));
        bytes.putInt(at + IbvWc.STATUS, status);
        bytes.putInt(at + IbvWc.QP_NUM, (int) call(CqEx.READ_QP_NUM));
        if (status != IBV_WC_SUCCESS) {
            bytes.putInt(at + IbvWc.VENDOR_ERR, (int) call(CqEx.READ_VENDOR_ERR));
            return;
        }
        if (clock != null) {
            timestamps[index] = clock.nanos(call(CqEx.READ_COMPLETION_TS), System.nanoTime());
        }
        int opcode = (int) call(CqEx.READ_OPCODE);
        if ((opcode & IBV_WC_RECV) != 0) {
            bytes.putInt(at + IbvWc.OPCODE, opcode);
            bytes.putInt(at + IbvWc.BYTE_LEN, (int) call(CqEx.READ_BYTE_LEN));
            bytes.putInt(at + IbvWc.WC_FLAGS, (int) call(CqEx.READ_WC_FLAGS));
            bytes.putInt(at + IbvWc.SRC_QP, (int) call(CqEx.READ_SRC_QP));
            bytes.putShort(at + IbvWc.SLID, (short) call(CqEx.READ_SLID));
            bytes.put(at + IbvWc.SL, (byte) call(CqEx.READ_SL));
            if (hasImmediate(index) || hasInvalidatedKey(index)) {
                bytes.putInt(at + IbvWc.IMM_DATA, (int) call(CqEx.READ_IMM_DATA));
            }
        }
    }

    @Override
    public boolean hasTimestamps() {
        return clock != null;
    }

    @Override
    public long timestamp(int index) {
        return timestamps[index];
    }

    @Override
    public void free() {
        super.free();
        pollAttr.free();
    }
}

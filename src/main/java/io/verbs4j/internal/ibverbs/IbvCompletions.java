package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import io.verbs4j.internal.ibverbs.Layouts.IbvWc;
import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.model.Status;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;

/** An array of {@code ibv_wc}. */
sealed class IbvCompletions implements CompletionBatch permits ExtendedCompletions {
    /** Soft-RoCE passes on the kernel's own number for this flag. */
    private static final int KERNELS_WITH_INV = 4;

    private final int invalidatedFlag;
    private final long function;
    private final long queue;
    private final NativeBlock block;
    final ByteBuffer bytes;

    /** The same memory. The compiler knows only one kind of this buffer, so it inlines even reads that are rare. */
    private final LongBuffer words;

    private final long address;

    IbvCompletions(long function, long queue, int capacity, boolean softRoce) {
        invalidatedFlag = softRoce ? KERNELS_WITH_INV : IBV_WC_WITH_INV;
        this.function = function;
        this.queue = queue;
        block = new NativeBlock((long) capacity * IbvWc.SIZE);
        bytes = block.bytes();
        words = bytes.asLongBuffer();
        address = block.address();
    }

    @Override
    public int poll(int limit) {
        return (int) PointerCall.call(function, queue, limit, address);
    }

    @Override
    public void free() {
        block.free();
    }

    private long word(int index, int offset) {
        return words.get(index * (IbvWc.SIZE / Long.BYTES) + offset / Long.BYTES);
    }

    private int field(int index, int offset) {
        return bytes.getInt(index * IbvWc.SIZE + offset);
    }

    private boolean flagged(int index, int flag) {
        return (field(index, IbvWc.WC_FLAGS) & flag) != 0;
    }

    @Override
    public long id(int index) {
        return word(index, IbvWc.WR_ID);
    }

    @Override
    public boolean succeeded(int index) {
        return (int) word(index, IbvWc.STATUS) == IBV_WC_SUCCESS;
    }

    @Override
    public Status status(int index) {
        return Codes.status(field(index, IbvWc.STATUS));
    }

    @Override
    public long vendorCode(int index) {
        return Integer.toUnsignedLong(field(index, IbvWc.VENDOR_ERR));
    }

    @Override
    public long queuePairTag(int index) {
        return field(index, IbvWc.QP_NUM);
    }

    @Override
    public int length(int index) {
        return field(index, IbvWc.BYTE_LEN);
    }

    @Override
    public boolean hasImmediate(int index) {
        return flagged(index, IBV_WC_WITH_IMM);
    }

    @Override
    public int immediate(int index) {
        return Integer.reverseBytes(field(index, IbvWc.IMM_DATA));
    }

    @Override
    public boolean isRemoteWrite(int index) {
        return field(index, IbvWc.OPCODE) == IBV_WC_RECV_RDMA_WITH_IMM;
    }

    @Override
    public boolean hasInvalidatedKey(int index) {
        return flagged(index, invalidatedFlag);
    }

    @Override
    public int invalidatedKey(int index) {
        return field(index, IbvWc.IMM_DATA);
    }

    @Override
    public boolean hasGlobalRoute(int index) {
        return flagged(index, IBV_WC_GRH);
    }

    @Override
    public int senderNumber(int index) {
        return field(index, IbvWc.SRC_QP);
    }

    @Override
    public int senderLid(int index) {
        return bytes.getChar(index * IbvWc.SIZE + IbvWc.SLID);
    }

    @Override
    public int serviceLevel(int index) {
        return bytes.get(index * IbvWc.SIZE + IbvWc.SL) & 0xf;
    }
}

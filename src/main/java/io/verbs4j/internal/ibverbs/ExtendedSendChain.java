package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import com.sun.jna.Pointer;
import io.verbs4j.internal.ibverbs.ExtendedLayouts.QpEx;
import io.verbs4j.internal.ibverbs.Layouts.SendWr;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.PointerCall;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * The staged requests of an {@code ibv_qp_ex}. Only atomic writes go through its builders, since nothing else can post
 * them. The rest still go through {@code ibv_post_send}: that is one call and not four, and Soft-RoCE's builders send the
 * wrong length for a list of segments before release 64. So a batch is posted in runs of the one kind and the other.
 */
final class ExtendedSendChain extends IbvSendChain {
    private final long queue;

    /** The queue pair's own struct, which is touched only inside a post. */
    private final ByteBuffer fields;

    /** The call that failed, if it was not {@code ibv_post_send}. What the device took is then unknown. */
    private @Nullable String otherFailure;

    ExtendedSendChain(long postSend, long queuePair, long extended, int depth, int segments) {
        super(postSend, queuePair, depth, segments);
        queue = extended;
        fields = new Pointer(extended)
                .getByteBuffer(0, QpEx.WR_ATOMIC_WRITE + Long.BYTES)
                .order(ByteOrder.nativeOrder());
    }

    /** {@code ibv_send_wr} has no fields for it, so it borrows those of an atomic until the post. */
    @Override
    public void atomicWrite(int request, long id, int flags, long target, int key, long value) {
        atomic(begin(request, id, 0, IBV_WR_ATOMIC_WRITE, flags, 0), target, key, value, 0);
    }

    private boolean isAtomicWrite(int request) {
        return get(at(request), SendWr.NUM_SGE) == pair(0, IBV_WR_ATOMIC_WRITE);
    }

    @Override
    public boolean post(int count) {
        otherFailure = null;
        int from = 0;
        try {
            while (from < count) {
                boolean atomic = isAtomicWrite(from);
                int to = from + 1;
                while (to < count && isAtomicWrite(to) == atomic) {
                    to++;
                }
                if (!(atomic ? postAtomicWrites(from, to) : post(from, to))) {
                    return false;
                }
                from = to;
            }
            return true;
        } catch (VirtualMachineError e) {
            // To throw would say that the device has taken nothing.
            if (from == 0) {
                throw e;
            }
            otherFailure = "posting";
            lastResult = Errno.ENOMEM;
            return false;
        }
    }

    /** The start takes a lock of the provider's, which only the completion or the abort gives back. */
    private boolean postAtomicWrites(int from, int to) {
        PointerCall.call(fields.getLong(QpEx.WR_START), queue, 0);
        try {
            for (int request = from; request < to; request++) {
                int at = at(request);
                fields.putLong(QpEx.WR_ID, get(at, SendWr.WR_ID));
                fields.putInt(QpEx.WR_FLAGS, (int) get(at, SendWr.SEND_FLAGS));
                PointerCall.call(
                        fields.getLong(QpEx.WR_ATOMIC_WRITE),
                        queue,
                        Integer.toUnsignedLong((int) get(at, SendWr.WR__ATOMIC__RKEY)),
                        get(at, SendWr.WR__ATOMIC__REMOTE_ADDR),
                        address + at + SendWr.WR__ATOMIC__COMPARE_ADD);
            }
        } catch (RuntimeException | Error e) {
            PointerCall.call(fields.getLong(QpEx.WR_ABORT), queue, 0);
            throw e;
        }
        lastResult = (int) PointerCall.call(fields.getLong(QpEx.WR_COMPLETE), queue, 0);
        if (lastResult != 0) {
            // It should be all or nothing, but Soft-RoCE can report a failure after it has taken the requests.
            otherFailure = "ibv_wr_complete";
        }
        return lastResult == 0;
    }

    @Override
    public int accepted() {
        return otherFailure != null ? -1 : super.accepted();
    }

    @Override
    public String lastError() {
        return otherFailure != null
                ? Errno.message(otherFailure, "the batch", Math.abs(lastResult))
                : super.lastError();
    }
}

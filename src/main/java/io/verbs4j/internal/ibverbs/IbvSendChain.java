package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import io.verbs4j.internal.ibverbs.Layouts.SendWr;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.LinkedRequests;
import io.verbs4j.internal.spi.NativeRegion;
import io.verbs4j.internal.spi.NativeWindow;
import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Access;
import java.util.Set;

/**
 * Staged {@code ibv_send_wr}s. Every store is 64 bits wide: a 32-bit field is written with its neighbour, or with the
 * padding behind it.
 */
sealed class IbvSendChain extends LinkedRequests implements SendChain permits ExtendedSendChain {
    IbvSendChain(long function, long queue, int depth, int segments) {
        super(function, queue, depth, segments, SendWr.SIZE);
    }

    /** Sets the fields that every request has, and returns its offset. */
    final int begin(int request, long id, int segments, int opcode, int flags, int extra) {
        int sendFlags = ((flags & FENCE) != 0 ? IBV_SEND_FENCE : 0)
                | ((flags & SOLICITED) != 0 ? IBV_SEND_SOLICITED : 0)
                | ((flags & INLINE) != 0 ? IBV_SEND_INLINE : 0);
        int at = at(request);
        put(at, SendWr.WR_ID, id);
        put(at, SendWr.NUM_SGE, pair(segments, opcode));
        put(at, SendWr.SEND_FLAGS, pair(sendFlags, (flags & IMMEDIATE) != 0 ? Integer.reverseBytes(extra) : extra));
        return at;
    }

    private void target(int at, long address, int key) {
        put(at, SendWr.WR__RDMA__REMOTE_ADDR, address);
        put(at, SendWr.WR__RDMA__RKEY, key);
    }

    final void atomic(int at, long address, int key, long operand, long swap) {
        put(at, SendWr.WR__ATOMIC__REMOTE_ADDR, address);
        put(at, SendWr.WR__ATOMIC__COMPARE_ADD, operand);
        put(at, SendWr.WR__ATOMIC__SWAP, swap);
        put(at, SendWr.WR__ATOMIC__RKEY, key);
    }

    @Override
    public void send(int request, long id, int segments, int flags, int extra) {
        int plain = (flags & INVALIDATE) != 0 ? IBV_WR_SEND_WITH_INV : IBV_WR_SEND;
        begin(request, id, segments, (flags & IMMEDIATE) != 0 ? IBV_WR_SEND_WITH_IMM : plain, flags, extra);
    }

    @Override
    public void destination(int request, long addressHandle, int queuePairNumber, int queueKey) {
        int at = at(request);
        put(at, SendWr.WR__UD__AH, addressHandle);
        put(at, SendWr.WR__UD__REMOTE_QPN, pair(queuePairNumber, queueKey));
    }

    @Override
    public void write(int request, long id, int segments, int flags, int extra, long address, int key) {
        int opcode = (flags & IMMEDIATE) != 0 ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
        target(begin(request, id, segments, opcode, flags, extra), address, key);
    }

    @Override
    public void read(int request, long id, int segments, int flags, long address, int key) {
        target(begin(request, id, segments, IBV_WR_RDMA_READ, flags, 0), address, key);
    }

    @Override
    public void compareAndSwap(
            int request, long id, int flags, long address, int key, long expected, long replacement) {
        atomic(begin(request, id, 1, IBV_WR_ATOMIC_CMP_AND_SWP, flags, 0), address, key, expected, replacement);
    }

    @Override
    public void fetchAndAdd(int request, long id, int flags, long address, int key, long addend) {
        atomic(begin(request, id, 1, IBV_WR_ATOMIC_FETCH_AND_ADD, flags, 0), address, key, addend, 0);
    }

    @Override
    public void bind(
            int request,
            long id,
            NativeWindow window,
            NativeRegion region,
            long address,
            long length,
            Set<Access> access) {
        int at = begin(request, id, 0, IBV_WR_BIND_MW, 0, 0);
        put(at, SendWr.BIND_MW__MW, window.handle());
        put(at, SendWr.BIND_MW__RKEY, ((IbvDomain.Window) window).nextKey());
        put(at, SendWr.BIND_MW__BIND_INFO__MR, region.handle());
        put(at, SendWr.BIND_MW__BIND_INFO__ADDR, address);
        put(at, SendWr.BIND_MW__BIND_INFO__LENGTH, length);
        put(at, SendWr.BIND_MW__BIND_INFO__MW_ACCESS_FLAGS, Codes.flags(access));
    }

    @Override
    public void invalidate(int request, long id, NativeWindow window) {
        begin(request, id, 0, IBV_WR_LOCAL_INV, 0, window.key());
    }

    @Override
    public void signal(int request) {
        int at = at(request);
        put(at, SendWr.SEND_FLAGS, get(at, SendWr.SEND_FLAGS) | IBV_SEND_SIGNALED);
    }

    @Override
    public String lastError() {
        return Errno.message("ibv_post_send", "the batch", Math.abs(lastResult));
    }
}

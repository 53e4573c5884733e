package io.verbs4j.internal.ibverbs;

import io.verbs4j.internal.ibverbs.Layouts.RecvWr;
import io.verbs4j.internal.spi.ReceiveChain;

/** Staged {@code ibv_recv_wr}s. */
final class IbvReceiveChain extends IbvChain implements ReceiveChain {
    IbvReceiveChain(String call, long function, long queue, int depth, int segments) {
        super(call, function, queue, depth, segments, RecvWr.SIZE);
    }

    @Override
    public void receive(int request, long id, int segments) {
        int at = at(request);
        put(at, RecvWr.WR_ID, id);
        put(at, RecvWr.NUM_SGE, segments);
    }
}

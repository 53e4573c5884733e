package io.verbs4j.internal.ibverbs;

import io.verbs4j.internal.ibverbs.Layouts.RecvWr;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.LinkedRequests;
import io.verbs4j.internal.spi.ReceiveChain;

/** Staged {@code ibv_recv_wr}s. */
final class IbvReceiveChain extends LinkedRequests implements ReceiveChain {
    private final String call;

    IbvReceiveChain(String call, long function, long queue, int depth, int segments) {
        super(function, queue, depth, segments, RecvWr.SIZE);
        this.call = call;
    }

    @Override
    public void receive(int request, long id, int segments) {
        int at = at(request);
        put(at, RecvWr.WR_ID, id);
        put(at, RecvWr.NUM_SGE, segments);
    }

    @Override
    public String lastError() {
        return Errno.message(call, "the batch", Math.abs(lastResult));
    }
}

package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.internal.os.RequestBlock;
import io.verbs4j.internal.spi.ReceiveChain;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import org.jspecify.annotations.Nullable;

/**
 * Staged receives. NetworkDirect takes one in each call, so the id and the count before the segments are our own.
 *
 * <p>Until {@link #postTo} names a queue, posted receives are only copied and held back. See {@link NdQueuePair} for why.
 */
final class NdReceiveChain extends RequestBlock implements ReceiveChain {
    private static final int SIZE = 16; // not from C
    private static final int ID = 0; // not from C
    private static final int COUNT = 8; // not from C

    private long function;

    /** 0 while receives are held back. It is set after {@link #function}, and under the monitor. */
    private volatile long queue;

    private @Nullable NdReceiveChain held;
    private int heldCount;
    private int lastResult;
    private int accepted;

    NdReceiveChain(int depth, int segments) {
        super(depth, segments, SIZE);
    }

    static NdReceiveChain holding(int depth, int segments) {
        NdReceiveChain chain = new NdReceiveChain(depth, segments);
        chain.held = new NdReceiveChain(depth, segments);
        return chain;
    }

    /** Posts what was held back, and all that follows, to a queue. If it throws, some receives were not posted. */
    synchronized void postTo(long receive, long target) {
        NdReceiveChain waiting = held;
        try {
            if (waiting != null && !waiting.postEach(receive, target, heldCount)) {
                throw new RdmaException(Reason.OTHER, waiting.lastError());
            }
        } finally {
            function = receive;
            queue = target;
            dropHeld();
        }
    }

    synchronized void dropHeld() {
        NdReceiveChain waiting = held;
        held = null;
        if (waiting != null) {
            waiting.free();
        }
    }

    @Override
    public void receive(int request, long id, int segments) {
        put(at(request), ID, id);
        put(at(request), COUNT, segments);
    }

    @Override
    public boolean post(int count) {
        return (queue == 0 && hold(count)) || postEach(function, queue, count);
    }

    /** The core never has more receives outstanding than the depth. */
    private synchronized boolean hold(int count) {
        NdReceiveChain waiting = held;
        if (waiting == null) {
            return false;
        }
        for (int field = 0; field < count * stride; field += Long.BYTES) {
            waiting.put(at(heldCount), field, get(at(0), field));
        }
        heldCount += count;
        return true;
    }

    private boolean postEach(long receive, long target, int count) {
        for (accepted = 0; accepted < count; accepted++) {
            int at = at(accepted);
            lastResult = (int) PointerCall.call(receive, target, get(at, ID), address + at + SIZE, get(at, COUNT));
            if (lastResult != 0) {
                return false;
            }
        }
        return true;
    }

    @Override
    public int accepted() {
        return accepted;
    }

    @Override
    public String lastError() {
        return NdStatus.message(lastResult, "Receive", "the batch");
    }
}

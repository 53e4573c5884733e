package io.verbs4j.internal.com;

import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.internal.os.RequestBlock;
import io.verbs4j.internal.spi.ReceiveChain;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Staged receives. Both libraries take one in each call, so the id and the count before the segments are our own.
 *
 * <p>A chain that is made {@link #holding} only copies what is posted, until {@link #postTo} names a queue. That is for
 * a native queue pair that may still be replaced.
 */
public final class ComReceiveChain extends RequestBlock implements ReceiveChain {
    private static final int SIZE = 16; // not from C
    private static final int ID = 0; // not from C
    private static final int COUNT = 8; // not from C

    /** Words the result of a call that failed. */
    private final IntFunction<String> failure;

    private long function;

    /** 0 while receives are held back. It is set after {@link #function}, and under the monitor. */
    private volatile long queue;

    private @Nullable ComReceiveChain held;
    private int heldCount;
    private boolean used;
    private int lastResult;
    private int accepted;

    /** Makes a chain that posts with a method of a queue. */
    public ComReceiveChain(long function, long queue, int depth, int segments, IntFunction<String> failure) {
        super(depth, segments, SIZE);
        this.function = function;
        this.queue = queue;
        this.failure = failure;
    }

    public static ComReceiveChain holding(int depth, int segments, IntFunction<String> failure) {
        ComReceiveChain chain = new ComReceiveChain(0, 0, depth, segments, failure);
        chain.held = new ComReceiveChain(0, 0, depth, segments, failure);
        return chain;
    }

    /** Posts what was held back, and all that follows, to a queue. If it throws, some receives were not posted. */
    public synchronized void postTo(long receive, long target) {
        ComReceiveChain waiting = held;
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

    public synchronized void dropHeld() {
        ComReceiveChain waiting = held;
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
        used = true;
        return (queue == 0 && hold(count)) || postEach(function, queue, count);
    }

    /** Says whether a receive has ever been posted. */
    public boolean wasUsed() {
        return used;
    }

    /** The core never has more receives outstanding than the depth. */
    private synchronized boolean hold(int count) {
        ComReceiveChain waiting = held;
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
        return failure.apply(lastResult);
    }
}

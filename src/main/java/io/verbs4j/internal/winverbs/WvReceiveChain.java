package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.internal.os.RequestBlock;
import io.verbs4j.internal.spi.ReceiveChain;

/** Staged receives. WinVerbs takes one in each call, so the id and the count before the segments are our own. */
final class WvReceiveChain extends RequestBlock implements ReceiveChain {
    private static final int SIZE = 16; // not from C
    private static final int ID = 0; // not from C
    private static final int COUNT = 8; // not from C

    private final long function;
    private final long queue;

    /** Whether a receive has ever been posted. */
    boolean used;

    private int lastResult;
    private int accepted;

    WvReceiveChain(long function, long queue, int depth, int segments) {
        super(depth, segments, SIZE);
        this.function = function;
        this.queue = queue;
    }

    @Override
    public void receive(int request, long id, int segments) {
        put(at(request), ID, id);
        put(at(request), COUNT, segments);
    }

    @Override
    public boolean post(int count) {
        used = true;
        for (accepted = 0; accepted < count; accepted++) {
            int at = at(accepted);
            lastResult = (int) PointerCall.call(function, queue, get(at, ID), address + at + SIZE, get(at, COUNT));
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
        return WvStatus.message(lastResult, "PostReceive", "the batch");
    }
}

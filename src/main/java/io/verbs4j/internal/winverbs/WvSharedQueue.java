package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.com.ComReceiveChain;
import io.verbs4j.internal.spi.NativeSharedQueue;
import io.verbs4j.internal.spi.ReceiveChain;

/** An {@code IWVSharedReceiveQueue}. It has no limit event, since every driver refuses {@code Modify}. */
record WvSharedQueue(Com queue, int segments) implements NativeSharedQueue {
    @Override
    public long handle() {
        return queue.pointer();
    }

    @Override
    public ReceiveChain newReceiveChain(int depth) {
        return new ComReceiveChain(
                queue.address(Method.POST_SHARED_RECEIVE), queue.pointer(), depth, segments, WvStatus::receiveFailure);
    }

    @Override
    public void setLimit(int limit) {
        throw new AssertionError("no device here has the capability for a limit");
    }

    @Override
    public int queryLimit() {
        return 0;
    }

    @Override
    public void destroy() {
        queue.release();
    }
}

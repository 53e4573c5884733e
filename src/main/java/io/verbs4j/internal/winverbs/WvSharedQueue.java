package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.NativeSharedQueue;
import io.verbs4j.internal.spi.ReceiveChain;
import io.verbs4j.model.EventType;
import java.util.List;

/** An {@code IWVSharedReceiveQueue}. */
final class WvSharedQueue implements NativeSharedQueue, WvDevice.Source {
    private final WvDevice device;
    private final Com queue;
    private final int depth;
    private final int segments;
    private final Overlapped limitReached;

    WvSharedQueue(WvDomain domain, int depth, int segments) {
        this.depth = depth;
        this.segments = segments;
        device = domain.device();
        limitReached = new Overlapped(device.event);
        queue = domain.domain()
                .create(
                        Method.CREATE_SHARED_QUEUE,
                        depth + " receives on " + device.name,
                        (long) depth,
                        (long) segments,
                        0L);
    }

    @Override
    public long handle() {
        return queue.pointer;
    }

    @Override
    public ReceiveChain newReceiveChain() {
        return new WvReceiveChain(queue.address(Method.POST_SHARED_RECEIVE), queue.pointer, depth, segments);
    }

    /** {@code Modify} has no mask, so it is given the depth again. */
    @Override
    public void setLimit(int limit) {
        if (!limitReached.isPending()) {
            limitReached.finish();
            limitReached.start(queue, Method.NOTIFY_LIMIT, device.name, limitReached.address());
            device.sources.add(this);
        }
        queue.call(Method.MODIFY_SHARED_QUEUE, device.name, (long) depth, (long) limit);
    }

    @Override
    public int queryLimit() {
        long[] limit = {0};
        queue.call(Method.QUERY_SHARED_QUEUE, device.name, new long[1], new long[1], limit);
        return (int) limit[0];
    }

    @Override
    public void drain(EventSink sink) {
        if (limitReached.isDone()) {
            boolean reached = limitReached.finish() == 0;
            sink.event(reached ? EventType.SHARED_QUEUE_LIMIT_REACHED : EventType.SHARED_QUEUE_ERROR, 0, queue.pointer);
        }
    }

    @Override
    public void destroy() {
        Overlapped.cancel(queue, List.of(limitReached));
        device.sources.remove(this);
        queue.release();
    }
}

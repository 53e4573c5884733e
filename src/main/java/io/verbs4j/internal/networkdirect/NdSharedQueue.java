package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.com.ComDevice;
import io.verbs4j.internal.com.ComReceiveChain;
import io.verbs4j.internal.com.Overlapped;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.NativeSharedQueue;
import io.verbs4j.internal.spi.ReceiveChain;
import io.verbs4j.model.EventType;

/** An {@code IND2SharedReceiveQueue}. Its threshold can be neither cleared nor read, so the limit that is armed is kept here. */
final class NdSharedQueue implements NativeSharedQueue, ComDevice.Source {
    private final NdDevice device;
    private final Com queue;
    private final int segments;
    private final Overlapped runningLow;
    private int limit;

    NdSharedQueue(NdDevice device, Com queue, int segments) {
        this.device = device;
        this.queue = queue;
        this.segments = segments;
        runningLow = queue.newCall(device.event);
    }

    static Com create(NdDevice device, int depth, int segments) {
        return device.create(
                Method.CREATE_SHARED_QUEUE,
                InterfaceId.SHARED_QUEUE,
                depth + " receives on " + device.name,
                depth,
                segments,
                0,
                0,
                0L);
    }

    /** No flag says whether a provider implements {@code Modify}, so this tries it. */
    static boolean canSetLimit(NdDevice device) {
        Com queue = create(device, 2, 1);
        try {
            int result = queue.invoke(Method.MODIFY_SHARED_QUEUE, 0, 1);
            if (result == NdStatus.NOT_IMPLEMENTED || result == NdStatus.NOT_SUPPORTED) {
                return false;
            }
            NdStatus.INSTANCE.check(result, Method.MODIFY_SHARED_QUEUE, device.name);
            return true;
        } finally {
            queue.release();
        }
    }

    @Override
    public long handle() {
        return queue.pointer();
    }

    @Override
    public ReceiveChain newReceiveChain(int depth) {
        return new ComReceiveChain(
                queue.address(Method.SHARED_RECEIVE), queue.pointer(), depth, segments, NdStatus::receiveFailure);
    }

    @Override
    public void setLimit(int wanted) {
        queue.cancel();
        runningLow.finish();
        limit = 0;
        if (wanted > 0) {
            queue.call(Method.MODIFY_SHARED_QUEUE, device.name, 0, wanted);
            limit = wanted;
            device.watch(this);
        }
    }

    @Override
    public int queryLimit() {
        return limit;
    }

    @Override
    public void drain(EventSink sink) {
        if (runningLow.isDone()) {
            limit = 0;
            sink.event(
                    runningLow.status() == 0 ? EventType.SHARED_QUEUE_LIMIT_REACHED : EventType.SHARED_QUEUE_ERROR,
                    0,
                    handle());
            runningLow.finish();
        } else if (limit == 0) {
            device.unwatch(this);
        } else if (runningLow.isIdle()) {
            runningLow.start(Method.NOTIFY_LIMIT, device.name);
        }
    }

    @Override
    public void destroy() {
        device.unwatch(this);
        queue.release();
    }
}

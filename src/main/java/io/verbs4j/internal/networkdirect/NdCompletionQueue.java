package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.com.NotifyingQueue;
import io.verbs4j.internal.spi.CompletionBatch;

/** An {@code IND2CompletionQueue}. */
final class NdCompletionQueue extends NotifyingQueue {
    NdCompletionQueue(Com queue, String deviceName) {
        super(queue, Method.NOTIFY_COMPLETION, deviceName);
    }

    @Override
    public CompletionBatch newBatch(int capacity) {
        return new NdResults(queue.address(Method.GET_RESULTS), queue.pointer(), capacity);
    }

    @Override
    public void resize(int capacity) {
        queue.call(Method.RESIZE, capacity + " entries on " + deviceName, capacity);
    }
}

package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.com.NotifyingQueue;
import io.verbs4j.internal.spi.CompletionBatch;

/** An {@code IWVCompletionQueue}. */
final class WvCompletionQueue extends NotifyingQueue {
    WvCompletionQueue(Com queue, String deviceName) {
        super(queue, Method.NOTIFY_COMPLETION, deviceName);
    }

    @Override
    public CompletionBatch newBatch(int capacity) {
        return new WvCompletions(queue.address(Method.POLL), queue.pointer(), capacity);
    }

    @Override
    public void resize(int capacity) {
        throw new AssertionError("no driver of WinVerbs implements Resize, so no device has the capability");
    }
}

package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.internal.os.WindowsEvent;
import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.internal.spi.QueueWatch;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/** An {@code IWVCompletionQueue}. A wait is an overlapped {@code Notify}, since a blocking one cannot be cancelled. */
final class WvCompletionQueue implements NativeCompletionQueue {
    private static final int NEXT_COMPLETION = 1;
    private static final int SOLICITED = 2;

    private final String deviceName;
    private final Com queue;
    private final long notify;
    private final WindowsEvent event = new WindowsEvent();
    private final Overlapped forAll = new Overlapped(event);
    private final Overlapped forSolicited = new Overlapped(event);

    /** Arming resets the event, and must not lose a wake-up with it. */
    private volatile boolean woken;

    private volatile boolean armed;

    WvCompletionQueue(WvDevice device, int capacity) {
        deviceName = device.name;
        try {
            queue = device.device.create(
                    Method.CREATE_COMPLETION_QUEUE, capacity + " entries on " + deviceName, (Object)
                            new long[] {capacity});
        } catch (RuntimeException | Error e) {
            event.close();
            throw e;
        }
        notify = queue.address(Method.NOTIFY_COMPLETION);
    }

    @Override
    public long handle() {
        return queue.pointer;
    }

    @Override
    public CompletionBatch newBatch(int capacity) {
        return new WvCompletions(queue.address(Method.POLL), queue.pointer, capacity);
    }

    @Override
    public void resize(int capacity) {
        queue.call(Method.RESIZE, capacity + " entries on " + deviceName, (Object) new long[] {capacity});
    }

    /** A call that is still pending will set the event, and its memory must not be used again before. */
    @Override
    public void arm(boolean solicitedOnly) {
        Overlapped call = solicitedOnly ? forSolicited : forAll;
        if (!forAll.isPending() && !call.isPending()) {
            call.finish();
            long result = PointerCall.call(
                    notify, queue.pointer, solicitedOnly ? SOLICITED : NEXT_COMPLETION, call.address());
            call.started((int) result, Method.NOTIFY_COMPLETION, deviceName);
        }
        armed = true;
    }

    @Override
    public void await(int timeoutMillis) {
        if (!woken) {
            event.await(timeoutMillis);
        }
        woken = false;
    }

    @Override
    public void wake() {
        woken = true;
        event.set();
    }

    @Override
    public void takeEvent() {
        event.await(0);
        armed = false;
    }

    @Override
    public Supplier<QueueWatch> watchFactory() {
        return PollingWatch.FACTORY;
    }

    /** Looks at each queue's pending calls once a millisecond. */
    private static final class PollingWatch implements QueueWatch {
        static final Supplier<QueueWatch> FACTORY = PollingWatch::new;

        private final Map<WvCompletionQueue, Integer> keys = new ConcurrentHashMap<>();

        @Override
        public void add(NativeCompletionQueue queue, int key) {
            keys.put((WvCompletionQueue) queue, key);
        }

        @Override
        public void remove(NativeCompletionQueue queue) {
            keys.remove(queue);
        }

        @Override
        public int await() {
            for (Map.Entry<WvCompletionQueue, Integer> entry : keys.entrySet()) {
                WvCompletionQueue queue = entry.getKey();
                if (queue.armed && !queue.forAll.isPending() && !queue.forSolicited.isPending()) {
                    return entry.getValue();
                }
            }
            LockSupport.parkNanos(1_000_000);
            return NONE;
        }

        @Override
        public void wake() {}

        @Override
        public void close() {}
    }

    @Override
    public void destroy() {
        Overlapped.cancel(queue, List.of(forAll, forSolicited));
        queue.release();
        event.close();
    }
}

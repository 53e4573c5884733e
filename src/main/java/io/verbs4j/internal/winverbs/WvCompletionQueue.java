package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.internal.os.WindowsEvent;
import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import java.util.List;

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
    public void destroy() {
        Overlapped.cancel(queue, List.of(forAll, forSolicited));
        queue.release();
        event.close();
    }
}

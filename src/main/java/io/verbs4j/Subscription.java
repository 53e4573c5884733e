package io.verbs4j;

import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Log;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A listener's place on a device. It ends when it or the device is closed. Thread-safe. */
public final class Subscription implements AutoCloseable {
    private static final Duration GRACE = Duration.ofSeconds(1);

    private final Consumer<DeviceEvent> listener;
    private final Consumer<Subscription> onClose;
    private final Queue<DeviceEvent> pending = new ArrayDeque<>();
    private boolean scheduled;
    private boolean closed;
    private @Nullable Thread caller;

    Subscription(Consumer<DeviceEvent> listener, Consumer<Subscription> onClose) {
        this.listener = listener;
        this.onClose = onClose;
    }

    void deliver(DeviceEvent event) {
        synchronized (pending) {
            if (closed || !pending.add(event) || scheduled) {
                return;
            }
            scheduled = true;
        }
        CallbackThreads.execute(this::drain);
    }

    private void drain() {
        for (DeviceEvent event = next(); event != null; event = next()) {
            try {
                listener.accept(event);
            } catch (Throwable e) {
                Log.warning("a listener threw on " + event, e);
            }
        }
    }

    private @Nullable DeviceEvent next() {
        synchronized (pending) {
            DeviceEvent event = pending.poll();
            scheduled = event != null;
            caller = scheduled ? Thread.currentThread() : null;
            pending.notifyAll();
            return event;
        }
    }

    /** Ends the subscription: no call starts afterwards. It waits up to a second for a call that is under way. */
    @Override
    public void close() {
        closeAll(List.of(this));
    }

    /** The subscriptions share one grace period, and none is called while another is waited for. */
    static void closeAll(List<Subscription> subscriptions) {
        subscriptions.forEach(Subscription::cancel);
        long deadline = Deadline.after(GRACE);
        subscriptions.forEach(subscription -> subscription.awaitCall(deadline));
    }

    private void cancel() {
        onClose.accept(this);
        synchronized (pending) {
            closed = true;
            pending.clear();
        }
    }

    private void awaitCall(long deadline) {
        synchronized (pending) {
            try {
                while (caller != null && caller != Thread.currentThread() && Deadline.nanosLeft(deadline) > 0) {
                    TimeUnit.NANOSECONDS.timedWait(pending, Deadline.nanosLeft(deadline));
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }
}

package io.verbs4j;

import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Log;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A listener's registration for a device's events. It ends when it or the device is closed. Thread-safe. */
public final class Subscription implements AutoCloseable {
    private static final Duration GRACE = Duration.ofSeconds(1);

    private final Consumer<DeviceEvent> listener;
    private final Consumer<Subscription> onClose;
    private final Queue<DeviceEvent> pending = new ArrayDeque<>();
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition callEnded = lock.newCondition();
    private boolean scheduled;
    private boolean closed;
    private @Nullable Thread caller;

    Subscription(Consumer<DeviceEvent> listener, Consumer<Subscription> onClose) {
        this.listener = listener;
        this.onClose = onClose;
    }

    void deliver(DeviceEvent event) {
        lock.lock();
        try {
            if (!closed) {
                if (!scheduled) {
                    CallbackThreads.executeUntilDone(this::drain);
                    scheduled = true;
                }
                pending.add(event);
            }
        } finally {
            lock.unlock();
        }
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
        lock.lock();
        try {
            DeviceEvent event = pending.poll();
            scheduled = event != null;
            caller = scheduled ? Thread.currentThread() : null;
            callEnded.signalAll();
            return event;
        } finally {
            lock.unlock();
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
        lock.lock();
        try {
            closed = true;
            pending.clear();
        } finally {
            lock.unlock();
        }
    }

    private void awaitCall(long deadline) {
        lock.lock();
        try {
            long left = Deadline.nanosLeft(deadline);
            while (caller != null && caller != Thread.currentThread() && left > 0) {
                left = callEnded.awaitNanos(left);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            lock.unlock();
        }
    }
}

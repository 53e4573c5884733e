package io.verbs4j;

import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.base.Threads;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeListener;
import io.verbs4j.internal.spi.Provider;
import io.verbs4j.model.ConnectionRejectedException;
import io.verbs4j.model.EventType;
import io.verbs4j.model.RdmaException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A device's one thread: it takes the native events, runs handshakes, and keeps their deadlines. It runs no user code. */
final class EventPump implements EventSink {
    /** How often a back end gets to look for a removal that raises no event. */
    private static final int TICK_MILLIS = 250;

    private static final int RETRY_MILLIS = 10;

    private final Device device;
    private final Context context;
    private final Provider provider;
    private final Thread thread;
    private final List<Subscription> subscriptions = new CopyOnWriteArrayList<>();

    /** Held during the native wait, so that the device is not destroyed under it. */
    private final ReentrantLock waiting = new ReentrantLock();

    private volatile boolean stopped;
    private boolean removed;

    EventPump(Device device, Provider provider) {
        this.device = device;
        this.provider = provider;
        context = device.context;
        thread = Threads.daemon(this::run, "verbs4j-events-" + device.name());
    }

    void start() {
        thread.start();
    }

    Subscription subscribe(Consumer<DeviceEvent> listener) {
        Subscription subscription = new Subscription(listener, subscriptions::remove);
        subscriptions.add(subscription);
        return subscription;
    }

    /** Returns once the thread can no longer touch the native device. The caller holds the device's lock. */
    @SuppressWarnings("LockNotBeforeTry") // it only waits for the holder to leave
    void stop() {
        stopped = true;
        context.device.wake();
        waiting.lock();
        waiting.unlock();
    }

    /** Ends the subscriptions and waits for the thread, after a close. The caller must not hold the device's lock. */
    void finish() {
        Subscription.closeAll(List.copyOf(subscriptions));
        try {
            thread.join(1000);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void run() {
        int timeoutMillis = TICK_MILLIS;
        while (await(timeoutMillis)) {
            context.lock.lock();
            try {
                timeoutMillis = stopped ? 0 : step();
            } catch (RuntimeException | Error e) {
                // Handshakes rely on this thread for their deadlines, so it outlives even a shortage of memory.
                Log.warning("cannot handle an event of " + device, e);
                timeoutMillis = RETRY_MILLIS;
            } finally {
                context.lock.unlock();
            }
        }
    }

    private boolean await(int timeoutMillis) {
        waiting.lock();
        try {
            if (!stopped) {
                context.device.awaitEvents(timeoutMillis);
            }
            return !stopped;
        } finally {
            waiting.unlock();
        }
    }

    /** Returns how long to sleep next. */
    private int step() {
        context.device.drainEvents(this);
        if (removed) {
            try {
                device.end(Resource.Ending.REMOVED);
            } finally {
                provider.forgetRemovedDevices();
                publish(EventType.DEVICE_REMOVED, 0, null);
            }
        }
        int timeoutMillis = Math.min(TICK_MILLIS, context.runDeferred());
        if (!context.handshakes.isEmpty()) {
            for (Connection connection : List.copyOf(context.handshakes)) {
                timeoutMillis = Math.min(timeoutMillis, connection.checkDeadline());
            }
        }
        return timeoutMillis;
    }

    private void publish(EventType type, int port, @Nullable Resource subject) {
        DeviceEvent event = new DeviceEvent(type, device, port, subject);
        subscriptions.forEach(subscription -> subscription.deliver(event));
    }

    @Override
    public void event(EventType type, int port, long handle) {
        if (type == EventType.DEVICE_REMOVED) {
            removed = true;
            return;
        }
        Resource subject = context.subjects.get(handle);
        if (type == EventType.PORT_DOWN) {
            List.copyOf(context.handshakes).forEach(Connection::checkPort);
        } else if (subject instanceof QueuePair queuePair) {
            queuePair.health.event(type);
        }
        publish(type, port, subject);
    }

    @Override
    public void requested(NativeListener listener, NativeConnection connection, byte[] privateData) {
        Listener target = context.listeners.get(listener);
        if (target == null) {
            Resource.destroy(connection);
        } else {
            target.requested(connection, PrivateData.unframe(privateData));
        }
    }

    @Override
    public void established(NativeConnection connection, byte[] privateData) {
        if (context.links.get(connection) instanceof Connection target) {
            target.established(PrivateData.unframe(privateData));
        }
    }

    @Override
    public void rejected(NativeConnection connection, byte[] privateData) {
        Link link = context.links.get(connection);
        if (link != null) {
            link.failed(new ConnectionRejectedException(
                    link + " was rejected by the peer", PrivateData.unframe(privateData)));
        }
    }

    @Override
    public void failed(NativeConnection connection, RdmaException cause) {
        Link link = context.links.get(connection);
        // What follows a removal is its effect, and must not take its place as the cause.
        if (link != null && !removed) {
            link.failed(cause);
        }
    }

    @Override
    public void disconnected(NativeConnection connection) {
        Link link = context.links.get(connection);
        if (link != null) {
            failed(connection, new RdmaException(RdmaException.Reason.CLOSED, "the peer disconnected from " + link));
        }
    }
}

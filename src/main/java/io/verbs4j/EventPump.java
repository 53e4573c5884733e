package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Locks;
import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.base.Threads;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeListener;
import io.verbs4j.internal.spi.Provider;
import io.verbs4j.internal.spi.Refusals;
import io.verbs4j.model.EventType;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.RdmaException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A device's one thread: it takes the native events, runs handshakes, and keeps their deadlines. It runs no user code. */
final class EventPump implements EventSink {
    /** The longest sleep. On waking, the thread looks for a removal that raised no event, and for dead threads' batches. */
    private static final int TICK_MILLIS = 1000;

    private static final Duration RETRY = Duration.ofMillis(10);
    private static final Duration JOIN_PATIENCE = Duration.ofSeconds(1);

    private final Device device;
    private final Context context;
    private final Connections connections;
    private final Provider provider;
    private final Thread thread;
    private final List<Subscription> subscriptions = new CopyOnWriteArrayList<>();

    /** Held during the native wait, so that the device is not destroyed under it. */
    private final ReentrantLock waiting = new ReentrantLock();

    private volatile boolean stopped;
    private int sleepMillis = TICK_MILLIS;
    private boolean removed;
    private boolean removalPublished;

    EventPump(Device device, Provider provider) {
        this.device = device;
        this.provider = provider;
        context = device.context;
        connections = device.connections;
        thread = Threads.repeating(this::step, "verbs4j-events-" + device.name());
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
        if (!stopped) {
            return; // an error cut the close short
        }
        Subscription.closeAll(List.copyOf(subscriptions));
        Threads.join(thread, Deadline.after(JOIN_PATIENCE));
    }

    /** Sleeps, does what is due, and says whether the thread is still needed. After an error it does not sleep. */
    private boolean step() {
        if (stopped && (!removed || removalPublished)) {
            return false;
        }
        int timeoutMillis = sleepMillis;
        sleepMillis = 0;
        await(timeoutMillis);
        sleepMillis = lockAndHandle();
        return true;
    }

    /** Keeps the handshakes' deadlines while another thread's slow call has the lock. */
    private int lockAndHandle() {
        while (!Locks.tryUntil(context.lock, Deadline.after(RETRY))) {
            connections.failOverdue();
        }
        try {
            if (!stopped) {
                context.device.drainEvents(this);
            }
            if (removed) {
                letGo();
            }
            return stopped ? 0 : Math.min(TICK_MILLIS, Math.min(context.runDeferred(), connections.advance()));
        } finally {
            context.lock.unlock();
        }
    }

    private void await(int timeoutMillis) {
        waiting.lock();
        try {
            if (!stopped) {
                context.device.awaitEvents(timeoutMillis);
            }
        } finally {
            waiting.unlock();
        }
    }

    private void letGo() {
        try {
            device.end(Resource.Ending.REMOVED);
        } catch (RuntimeException e) {
            Log.warning("cannot release " + device + " after its removal", e);
        }
        provider.forgetRemovedDevices();
        publish(EventType.DEVICE_REMOVED, 0, null);
        removalPublished = true;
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
            connections.handshakes.forEach(Connection::checkPort);
        } else if (subject instanceof QueuePair queuePair) {
            queuePair.health.event(type);
        }
        publish(type, port, subject);
    }

    @Override
    public void requested(NativeListener listener, NativeConnection connection, byte[] privateData) {
        Listener target = connections.listeners.get(listener);
        if (connections.owners.get(connection) != null) {
            return; // reported again after an error
        }
        if (target == null) {
            Resource.destroy(connection);
        } else {
            target.requested(connection, privateData);
        }
    }

    @Override
    public void established(NativeConnection connection, byte[] privateData, QueuePairAttributes inEffect) {
        if (connections.owners.get(connection) instanceof Connection target) {
            target.established(privateData, inEffect);
        }
    }

    @Override
    public void rejected(NativeConnection connection, byte[] privateData) {
        ConnectionOwner owner = connections.owners.get(connection);
        if (owner != null) {
            owner.failed(Refusals.read(owner.toString(), privateData));
        }
    }

    @Override
    public void failed(NativeConnection connection, RdmaException cause) {
        ConnectionOwner owner = connections.owners.get(connection);
        // After a removal, the removal is reported as the cause, rather than the failures that it brings about.
        if (owner != null && !removed) {
            owner.failed(cause);
        }
    }

    @Override
    public void disconnected(NativeConnection connection) {
        ConnectionOwner owner = connections.owners.get(connection);
        if (owner != null) {
            failed(connection, new RdmaException(RdmaException.Reason.CLOSED, "the peer disconnected from " + owner));
        }
    }
}

package io.verbs4j;

import io.verbs4j.WaitingRequests.Taker;
import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.base.Promise;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeListener;
import io.verbs4j.model.Capability;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.ConnectionRejectedException;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RdmaException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Waits for peers that connect by address ({@code rdma_listen}), on one device or several. It is open while any of them
 * is. Closing it rejects the requests that have not been answered, and leaves connections alone unless it {@linkplain
 * Rdma#listen(InetSocketAddress, int) opened the devices}. Thread-safe.
 */
public final class Listener extends Resource {
    // There is one of these for each device, since each belongs to its device. They share their waiting requests.
    // The application holds the first, which stands for all.

    static final int DEFAULT_BACKLOG = 1024;

    final WaitingRequests waiting;

    private final Device device;
    private final List<Listener> all;
    private final boolean ownsDevice;
    private InetSocketAddress address;
    private @Nullable NativeListener listener;

    private Listener(
            Device device, InetSocketAddress address, WaitingRequests waiting, List<Listener> all, boolean ownsDevice) {
        super(device.context, Kind.LISTENER);
        this.device = device;
        this.address = address;
        this.waiting = waiting;
        this.all = all;
        this.ownsDevice = ownsDevice;
    }

    static Listener open(InetSocketAddress address, int backlog, List<Device> devices, boolean ownsDevices) {
        ConnectionOwner.checkResolved(address);
        if (backlog < 1) {
            throw new IllegalArgumentException("the backlog must be at least 1, not " + backlog);
        }
        if (devices.isEmpty()) {
            throw new IllegalArgumentException("a listener needs at least one device");
        }
        WaitingRequests waiting = new WaitingRequests(backlog);
        List<Listener> all = new ArrayList<>(devices.size());
        try {
            for (Device device : devices) {
                device.context.require(Capability.CONNECT_BY_ADDRESS);
                // The first may have chosen the port.
                Listener next =
                        new Listener(device, all.isEmpty() ? address : all.get(0).address, waiting, all, ownsDevices);
                all.add(next);
                device.run(() -> next.start(backlog));
            }
            return all.get(0);
        } catch (RuntimeException | Error e) {
            all.forEach(each -> each.end(Ending.CLOSED));
            throw e;
        }
    }

    private void start(int backlog) {
        dependOn(device);
        listener = context.device.listen(address, backlog);
        address = listener.address();
        device.connections.listeners.put(listener, this);
        waiting.opened(this);
    }

    /** Returns the address, with the port that was chosen if 0 was asked for. */
    public InetSocketAddress localAddress() {
        return address;
    }

    /** Returns the devices that it was made to listen on. */
    public List<Device> devices() {
        return all.stream().map(each -> each.device).toList();
    }

    /**
     * Waits for the next request, and returns nothing if the time runs out.
     *
     * @throws RdmaException with {@code CLOSED} if the listener is closed
     */
    public Optional<ConnectionRequest> nextRequest(Duration timeout) throws InterruptedException {
        return await(new Taker(new Promise<>(), null), Deadline.after(timeout));
    }

    private Optional<ConnectionRequest> await(Taker taker, long deadline) throws InterruptedException {
        Headroom.requireDeepStack();
        try {
            waiting.serve(taker, this);
            taker.promise().await(deadline);
            waiting.withdraw(taker);
            return taker.promise().isSettled() ? Optional.of(taker.promise().get()) : Optional.empty();
        } catch (InterruptedException | Error e) {
            waiting.cancel(taker);
            throw e;
        }
    }

    /**
     * Returns the next request as a future, which completes on a thread of the library. It fails when the listener is
     * closed. Cancelling it leaves the request to the next caller.
     */
    @SuppressWarnings("FutureReturnValueIgnored") // it only watches for a cancel
    public CompletableFuture<ConnectionRequest> nextRequestAsync() {
        Headroom.requireDeepStack();
        Taker taker = new Taker(new Promise<>(), null);
        CompletableFuture<ConnectionRequest> future = taker.promise().newFuture();
        future.whenComplete((request, failure) -> {
            if (request == null || request != taker.promise().value().orElse(null)) {
                waiting.cancel(taker);
            }
        });
        waiting.serve(taker, this);
        return future;
    }

    /**
     * Accepts the next request that comes through a queue pair's device onto it, whoever it comes from. A request whose
     * sender has given up is passed over.
     *
     * @throws RdmaException if no connection is made in time, or the listener or the queue pair is closed meanwhile
     */
    public Connection accept(QueuePair queuePair, Duration timeout) throws InterruptedException {
        TimeLimit limit = TimeLimit.startingNow(timeout);
        Listener through = all.stream()
                .filter(each -> each.context == queuePair.context)
                .findFirst()
                .orElseThrow(
                        () -> new IllegalArgumentException(queuePair + " belongs to another open device than " + this));
        limit.control(queuePair, () -> {
            Connection.prepare(queuePair);
            return queuePair;
        });
        while (true) {
            ConnectionRequest request = nextFor(queuePair, through, limit);
            Connection connection = null;
            try {
                connection =
                        limit.control(queuePair, () -> request.answer(queuePair, ConnectOptions.defaults(), limit));
                return connection.awaitHandshake();
            } catch (RdmaException e) {
                // Some devices learn that the sender has gone only from the answer.
                boolean untouched =
                        e.reason() == RdmaException.Reason.REFUSED && queuePair.health.state() == QueuePairState.INIT;
                if (!request.wasWithdrawn() && !untouched) {
                    throw e;
                }
            } finally {
                if (connection == null) {
                    waiting.putBack(request);
                }
            }
        }
    }

    private ConnectionRequest nextFor(QueuePair queuePair, Listener through, TimeLimit limit)
            throws InterruptedException {
        Taker taker = new Taker(new Promise<>(), through);
        queuePair.acceptors.add(taker.promise());
        try {
            if (!queuePair.isOpen()) {
                throw queuePair.endedException();
            }
            return await(taker, limit.deadline())
                    .orElseThrow(() -> new RdmaException(
                            RdmaException.Reason.TIMED_OUT, "nobody connected to " + this + " within " + limit));
        } finally {
            queuePair.acceptors.remove(taker.promise());
        }
    }

    /** Takes over a new native connection. Called under the lock. */
    void requested(NativeConnection connection, byte[] privateData) {
        ConnectionRequest request = new ConnectionRequest(this, device, connection, privateData);
        request.orClose(() -> {
            request.own(connection);
            request.dependOn(this);
            if (!waiting.offer(request)) {
                request.turnAway(ConnectionRejectedException.Kind.BACKLOG_FULL);
            }
        });
    }

    /** Says whether this device's part is open, whatever the others' are. */
    boolean isListening() {
        return super.isOpen();
    }

    @Override
    public boolean isOpen() {
        return all.stream().anyMatch(Listener::isListening);
    }

    @Override
    public void close() {
        closeFrom(0);
    }

    /** Closes every part, even if one fails. */
    private void closeFrom(int index) {
        if (index < all.size()) {
            Listener part = all.get(index);
            try {
                if (ownsDevice) {
                    part.device.close();
                } else {
                    part.end(Ending.CLOSED);
                }
            } finally {
                closeFrom(index + 1);
            }
        }
    }

    @Override
    void release(Ending why) {
        waiting.closed(this);
        NativeListener made = listener;
        if (made != null) {
            device.connections.listeners.remove(made);
            destroy(made);
            listener = null;
        }
    }

    @Override
    public String toString() {
        return "the listener at " + SocketAddresses.text(address) + " on "
                + String.join(", ", devices().stream().map(Device::name).toList());
    }
}

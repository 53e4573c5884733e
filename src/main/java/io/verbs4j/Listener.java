package io.verbs4j;

import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeListener;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RdmaException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Waits for peers that connect by address ({@code rdma_listen}). It belongs to its device. Closing it rejects the
 * requests that have not been answered, and leaves connections alone. Thread-safe.
 */
public final class Listener extends Resource {
    private final NativeListener listener;
    private final InetSocketAddress address;
    private final int backlog;
    private final Set<ConnectionRequest> requests = new LinkedHashSet<>();
    private final Queue<CompletableFuture<ConnectionRequest>> takers = new ArrayDeque<>();

    Listener(Device device, InetSocketAddress wanted, int backlog) {
        super(device.context, Kind.LISTENER);
        this.backlog = backlog;
        listener = context.device.listen(wanted, backlog);
        address = listener.address();
        dependOn(device);
        context.listeners.put(listener, this);
    }

    /** Returns the address, with the port that was chosen if 0 was asked for. */
    public InetSocketAddress localAddress() {
        return address;
    }

    /**
     * Waits for the next request, and returns nothing if the time runs out.
     *
     * @throws RdmaException with {@code CLOSED} if the listener is closed
     */
    public Optional<ConnectionRequest> nextRequest(Duration timeout) throws InterruptedException {
        long nanos = Deadline.nanos(timeout);
        CompletableFuture<ConnectionRequest> taker = take();
        try {
            return Optional.of(taker.get(nanos, TimeUnit.NANOSECONDS));
        } catch (ExecutionException closed) {
            throw endedException();
        } catch (TimeoutException e) {
            return withdraw(taker);
        } catch (InterruptedException e) {
            withdraw(taker).ifPresent(this::putBack);
            throw e;
        }
    }

    /**
     * Returns the next request as a future, which completes on a thread of the library. It fails when the listener is
     * closed. Cancelling it leaves the request to the next caller.
     */
    @SuppressWarnings("FutureReturnValueIgnored") // it only watches for a cancel
    public CompletableFuture<ConnectionRequest> nextRequestAsync() {
        CompletableFuture<ConnectionRequest> taker = take();
        CompletableFuture<ConnectionRequest> future = CallbackThreads.relay(taker, this::putBack);
        future.whenComplete((request, failure) -> withdraw(taker));
        return future;
    }

    /**
     * Accepts the next request onto a queue pair, whoever it comes from. A request whose sender has given up is passed
     * over.
     *
     * @throws RdmaException if no connection is made in time, or the listener is closed
     */
    public Connection accept(QueuePair queuePair, Duration timeout) throws InterruptedException {
        long deadline = Deadline.after(timeout);
        queuePair.run(() -> {
            // A closed listener is reported below, as it is when the close comes a moment later.
            if (isOpen()) {
                queuePair.checkPeer(this);
            }
            Connection.prepare(queuePair);
        });
        while (true) {
            ConnectionRequest request = nextRequest(timeLeft(deadline)).orElseThrow(() -> noRequest(timeout));
            try (request) {
                return request.accept(queuePair, ConnectOptions.defaults().withTimeout(timeLeft(deadline)));
            } catch (RdmaException e) {
                // Some devices learn that the sender has gone only from the answer.
                boolean untouched =
                        e.reason() == RdmaException.Reason.REFUSED && queuePair.health.state() == QueuePairState.INIT;
                if (!request.wasWithdrawn() && !untouched) {
                    throw e;
                }
            }
        }
    }

    private static Duration timeLeft(long deadline) {
        return Duration.ofNanos(Math.max(1, Deadline.nanosLeft(deadline)));
    }

    private RdmaException noRequest(Duration timeout) {
        return new RdmaException(
                RdmaException.Reason.TIMED_OUT,
                "nobody connected to " + this + " within " + timeout.toMillis() + " ms");
    }

    private CompletableFuture<ConnectionRequest> take() {
        CompletableFuture<ConnectionRequest> taker = new CompletableFuture<>();
        context.locked(() -> {
            if (isOpen()) {
                takers.add(taker);
                match();
            } else {
                taker.completeExceptionally(endedException());
            }
        });
        return taker;
    }

    /** Returns the request if one came just before. */
    private Optional<ConnectionRequest> withdraw(CompletableFuture<ConnectionRequest> taker) {
        context.locked(() -> takers.removeIf(waiting -> waiting == taker));
        return taker.isDone() && !taker.isCompletedExceptionally() ? Optional.of(taker.join()) : Optional.empty();
    }

    private void putBack(ConnectionRequest request) {
        context.locked(() -> {
            if (request.isOpen()) {
                requests.add(request);
                match();
            }
        });
    }

    private void match() {
        while (!takers.isEmpty() && !requests.isEmpty()) {
            ConnectionRequest request = requests.iterator().next();
            requests.remove(request);
            takers.remove().complete(request);
        }
    }

    void requested(NativeConnection endpoint, byte[] privateData) {
        ConnectionRequest request = new ConnectionRequest(this, endpoint, privateData);
        if (requests.size() < backlog) {
            putBack(request);
        } else {
            request.reject();
        }
    }

    void forget(ConnectionRequest request) {
        requests.remove(request);
    }

    @Override
    void release(Ending why) {
        context.listeners.remove(listener);
        takers.forEach(taker -> taker.completeExceptionally(endedException()));
        takers.clear();
        destroy(listener);
    }

    @Override
    public String toString() {
        return "the listener at " + SocketAddresses.text(address) + " on " + context.info.name();
    }
}

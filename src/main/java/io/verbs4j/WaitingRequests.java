package io.verbs4j;

import io.verbs4j.internal.base.Promise;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A listener's requests that nobody has taken yet, and the callers that wait for one, across all of its devices. It has a
 * lock of its own and nothing blocks under that, so a wait never stands behind a device's slow call. Thread-safe.
 */
final class WaitingRequests {
    /** A caller that waits for a request through one listener's device, or through any. */
    record Taker(
            Promise<ConnectionRequest> promise, @Nullable Listener through) {}

    private final int backlog;
    private final Set<ConnectionRequest> requests = new LinkedHashSet<>();
    private final Set<Taker> takers = new LinkedHashSet<>();
    private final List<Listener> open = new ArrayList<>();

    WaitingRequests(int backlog) {
        this.backlog = backlog;
    }

    synchronized void opened(Listener listener) {
        open.add(listener);
    }

    /** Fails the callers that no request can reach any more. */
    synchronized void closed(Listener listener) {
        open.remove(listener);
        for (Taker taker : takers) {
            if (!canServe(taker)) {
                taker.promise.fail(listener.endedException());
            }
        }
        takers.removeIf(taker -> !canServe(taker));
    }

    private boolean canServe(Taker taker) {
        return taker.through == null ? !open.isEmpty() : open.contains(taker.through);
    }

    /** Adds a new request, and says whether there was room. */
    synchronized boolean offer(ConnectionRequest request) {
        if (requests.size() >= backlog) {
            return false;
        }
        add(request);
        return true;
    }

    private void add(ConnectionRequest request) {
        requests.add(request);
        for (Iterator<Taker> each = takers.iterator(); each.hasNext(); ) {
            if (give(request, each.next())) {
                each.remove();
                return;
            }
        }
    }

    private boolean give(ConnectionRequest request, Taker taker) {
        return (taker.through == null || taker.through == request.listener)
                && taker.promise.succeed(request)
                && requests.remove(request);
    }

    synchronized void forget(ConnectionRequest request) {
        requests.remove(request);
    }

    /** Gives a taker the oldest request that suits it, now or when one comes. */
    synchronized void serve(Taker taker, Listener asked) {
        if (!canServe(taker)) {
            taker.promise.fail((taker.through == null ? asked : taker.through).endedException());
            return;
        }
        for (ConnectionRequest request : requests) {
            if (give(request, taker)) {
                return;
            }
        }
        takers.add(taker);
    }

    /** Ends a wait. Afterwards its promise gets no request that it does not have already. */
    synchronized void withdraw(Taker taker) {
        takers.remove(taker);
    }

    /** Ends a wait whose caller has gone, and leaves any request that it got to the next. */
    synchronized void cancel(Taker taker) {
        takers.remove(taker);
        taker.promise.value().ifPresent(this::putBack);
    }

    /** Leaves a request that was taken to the next caller, unless it has been answered or withdrawn. */
    synchronized void putBack(ConnectionRequest request) {
        if (request.isOpen()) {
            add(request);
        }
    }
}

package io.verbs4j;

import io.verbs4j.internal.base.Log;
import io.verbs4j.model.EventType;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.Status;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Follows a queue pair's state, opens and shuts its queues to match, and remembers why it failed. */
final class QueuePairHealth {
    private final QueuePair queuePair;
    private final Context context;
    private final AtomicReference<@Nullable Failure> firstFailure = new AtomicReference<>();
    private volatile QueuePairState state = QueuePairState.RESET;
    private volatile boolean portChecked;
    private boolean failedUnconnected;

    QueuePairHealth(QueuePair queuePair) {
        this.queuePair = queuePair;
        context = queuePair.context;
    }

    @Nullable
    Failure firstFailure() {
        return firstFailure.get();
    }

    /** Returns the last state known, without asking the device. */
    QueuePairState state() {
        return state;
    }

    /** Asks the device, since a handshake or a failure moves a queue pair without a modify of ours. */
    QueuePairState refresh() {
        context.locked(() -> {
            if (queuePair.isOpen()) {
                QueuePairState now =
                        queuePair.pair.query().get(QueuePairAttribute.STATE).orElse(QueuePairState.ERROR);
                failedUnconnected |= state == QueuePairState.INIT && now == QueuePairState.ERROR;
                entered(now);
            }
        });
        return state;
    }

    /** The caller holds the lock. */
    void entered(QueuePairState now) {
        boolean broke = now == QueuePairState.ERROR && state != QueuePairState.ERROR;
        state = now;
        if (now == QueuePairState.RESET) {
            firstFailure.set(null);
            portChecked = false;
            failedUnconnected = false;
        }
        for (WorkQueue queue : queuePair.queues.own()) {
            boolean ready =
                    queue instanceof SendQueue ? now.compareTo(QueuePairState.RTS) >= 0 : now != QueuePairState.RESET;
            queue.shut(now == QueuePairState.ERROR ? WorkQueue.BROKEN : ready ? WorkQueue.READY : WorkQueue.NOT_READY);
        }
        if (broke) {
            flushAgain();
            queuePair.failed();
        }
    }

    /** Soft-RoCE flushes a receive that is posted in the error state only when the state is set once more. */
    void flushAgain() {
        try {
            Resource.retryOnce(() -> queuePair.pair.modify(QueuePairAttributes.of(QueuePairState.ERROR)));
        } catch (RdmaException e) {
            // The requests are then settled by the close.
            Log.debug("cannot flush " + queuePair, e);
        }
    }

    /** Moves the queue pair to the error state for a reason that its flushed requests will carry. Under the lock. */
    void fail(String reason) {
        if (queuePair.isOpen()) {
            blame(Status.FLUSHED, reason);
            entered(QueuePairState.ERROR);
        }
    }

    /** Called by the poller, without the lock. */
    void completedInError(Failure failure) {
        Failure known = firstFailure.get();
        if (failure.status() != Status.FLUSHED && (known == null || known.status() == Status.FLUSHED)) {
            firstFailure.compareAndSet(known, failure);
        }
        if (state != QueuePairState.ERROR) {
            refreshQuietly();
        }
        if (firstFailure.get() == null && !portChecked) {
            portChecked = true;
            context.locked(this::blamePortIfDown);
        }
    }

    /** Soft-RoCE reports a packet that it cannot send as a flush, with no error before it. */
    private void blamePortIfDown() {
        try {
            if (queuePair.isOpen()) {
                context.activePort(queuePair.port());
            }
        } catch (RdmaException e) {
            blame(Status.FLUSHED, e.getMessage());
        }
    }

    /** Whatever the device flushed on its way out, or was said of the connection, the removal is the cause. */
    void removed() {
        Failure removal =
                new Failure(Status.DEVICE_REMOVED, Status.DEVICE_REMOVED, 0, Status.DEVICE_REMOVED.description());
        firstFailure.updateAndGet(known -> known == null || known.status() == Status.FLUSHED ? removal : known);
    }

    /** With no traffic, only its port's going down makes a device fail a queue pair. The caller holds the lock. */
    void checkNotFailedByPort() {
        if (failedUnconnected) {
            throw new RdmaException(
                    RdmaException.Reason.PORT_DOWN,
                    "the device failed " + queuePair
                            + " when its port went down; use a new one, or move it to RESET first");
        }
    }

    void event(EventType type) {
        switch (type) {
            case QUEUE_PAIR_ACCESS_ERROR -> blame(Status.LOCAL_ACCESS_ERROR, "the peer used a bad key, range or right");
            case QUEUE_PAIR_REQUEST_ERROR -> blame(Status.LOCAL_OPERATION_ERROR, "the peer sent an invalid request");
            default -> {}
        }
        refreshQuietly();
    }

    /** A stand-in until a completion says more, which is why its own status is only "flushed". */
    void blame(Status cause, String reason) {
        firstFailure.compareAndSet(null, new Failure(Status.FLUSHED, cause, 0, reason));
    }

    void refreshQuietly() {
        try {
            refresh();
        } catch (RdmaException e) {
            Log.debug("cannot query " + queuePair, e);
        }
    }
}

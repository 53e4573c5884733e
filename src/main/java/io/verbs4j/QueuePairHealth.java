package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.concurrent.DeferredWork;
import io.verbs4j.model.EventType;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.Status;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Follows a queue pair's state, sets its queues' modes to match, and remembers why it failed. Posts and polls only report
 * what they see; as a task, this lets the event thread draw the consequences under the device's lock.
 */
final class QueuePairHealth extends DeferredWork.Task {
    /**
     * How long the device gets to flush. What it has not completed by then it never will: unsignaled requests that had
     * finished, and on iWARP those that were posted just as the queue pair failed.
     */
    private static final Duration FLUSH_TIME = Duration.ofMillis(100);

    /** Whether the application has had a failure callback for this queue pair. */
    volatile boolean failureDelivered;

    /** Whether the device has said that the failed queue pair has completed its last shared receive. */
    volatile boolean lastReceiveReached;

    private final QueuePair queuePair;
    private final Context context;
    private final AtomicReference<@Nullable Failure> firstFailure = new AtomicReference<>();
    private volatile QueuePairState state = QueuePairState.RESET;
    private volatile boolean portChecked;
    private boolean failedUnconnected;

    // What the event thread has to do.

    private volatile boolean mustCheck;
    private volatile boolean mustFail;
    private volatile @Nullable String reasonToFail;
    private boolean mustAnnounce;
    private volatile boolean mustSettle;
    private long settleAt;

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

    /** Asks the device, if it can be asked. The caller keeps the native queue pair alive, by the lock or by a gate. */
    QueuePairState query() {
        QueuePairState known = state;
        if (mustFail) {
            return QueuePairState.ERROR;
        }
        // Only a reset of ours leads out of ERROR or to RESET, and some drivers answer RESET in every state.
        if (known == QueuePairState.ERROR || !context.traits.queriesQueuePairs()) {
            return known;
        }
        QueuePairState now = queuePair.pair.state();
        return now == QueuePairState.RESET ? known : now;
    }

    /** Takes the device's word for the state, since a handshake or a failure moves a queue pair without a modify of ours. */
    QueuePairState refresh() {
        context.locked(() -> {
            if (queuePair.isOpen()) {
                QueuePairState now = query();
                failedUnconnected |= state == QueuePairState.INIT && now == QueuePairState.ERROR && !mustFail;
                entered(now);
            }
        });
        return state;
    }

    /** The caller holds the lock. */
    void entered(QueuePairState now) {
        if (now == QueuePairState.ERROR && state != now) {
            mustAnnounce = true;
            mustSettle = true;
            settleAt = Deadline.after(FLUSH_TIME);
            context.deferred.schedule(this);
        }
        state = now;
        if (now == QueuePairState.RESET) {
            forgetFailure();
        }
        for (WorkQueue queue : queuePair.queues.own()) {
            QueueLife.changeMode(queue, modeOf(queue, now));
        }
        if (mustAnnounce) {
            mustAnnounce = false;
            flush();
            queuePair.failed();
        }
    }

    private void forgetFailure() {
        firstFailure.set(null);
        portChecked = false;
        failedUnconnected = false;
        failureDelivered = false;
        lastReceiveReached = false;
        mustFail = false;
        mustAnnounce = false;
        mustSettle = false;
        reasonToFail = null;
    }

    static int modeOf(WorkQueue queue, QueuePairState state) {
        if (state == QueuePairState.ERROR) {
            return WorkQueue.BROKEN;
        }
        boolean ready =
                queue instanceof SendQueue ? state.compareTo(QueuePairState.RTS) >= 0 : state != QueuePairState.RESET;
        return ready ? WorkQueue.READY : WorkQueue.NOT_READY;
    }

    /** Has the device stop the queue pair and flush it. The caller holds the lock. */
    void flush() {
        try {
            Resource.retryOnce(queuePair.pair::fail);
        } catch (RdmaException e) {
            // Some drivers refuse it for a queue pair that has failed already.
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

    /** Has the event thread {@link #fail} the queue pair. Allocates nothing. */
    void failSoon(String reason) {
        reasonToFail = reason;
        mustFail = true;
        context.deferred.schedule(this);
    }

    /** Has the event thread ask the device for the state. Allocates nothing. */
    void checkSoon() {
        mustCheck = true;
        context.deferred.schedule(this);
    }

    /** Has the event thread fail what the failed queue pair has left outstanding. Allocates nothing. */
    void settleSoon() {
        mustSettle = true;
        context.deferred.schedule(this);
    }

    @Override
    protected int run() {
        if (!queuePair.isOpen()) {
            return DeferredWork.DONE;
        }
        String reason = reasonToFail;
        if (mustFail && reason != null) {
            blame(Status.FLUSHED, reason);
        }
        if (mustFail || state == QueuePairState.ERROR) {
            entered(QueuePairState.ERROR);
        } else if (mustCheck) {
            refreshQuietly();
        }
        mustCheck = false;
        return mustSettle && queuePair.isOpen() ? settleWhenFlushed() : DeferredWork.DONE;
    }

    private int settleWhenFlushed() {
        int left = Deadline.millisLeft(settleAt);
        if (left > 0) {
            return left;
        }
        mustSettle = false;
        try {
            for (WorkQueue queue : queuePair.queues.own()) {
                QueueLife.settle(queue, queue.posted, Status.FLUSHED);
            }
        } catch (Error e) {
            mustSettle = true;
            throw e;
        }
        return DeferredWork.DONE;
    }

    /** Called by a poller, without the lock. Any error ends a reliable connection; other types may go on receiving. */
    void completedInError(Failure failure, Poller poller) {
        Failure known = firstFailure.get();
        if (failure.status() != Status.FLUSHED && (known == null || known.status() == Status.FLUSHED)) {
            firstFailure.compareAndSet(known, failure);
        }
        if (firstFailure.get() == null && !portChecked) {
            poller.queryDevice(this::blamePortIfDown);
            portChecked = true;
        }
        if (state != QueuePairState.ERROR) {
            // A shared receive does not say whether it was taken before the queue pair's last reset.
            if (queuePair.type() == QueuePairType.RC && poller.currentQueue().queuePair != null) {
                mustFail = true;
            }
            checkSoon();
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

    /** Makes the device's removal the cause, in place of a flush or a disconnect that it brought about. */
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
            case LAST_RECEIVE_REACHED -> lastReceiveReached = true;
            default -> {}
        }
        // A device that cannot be asked says so only by these events.
        if (!context.traits.queriesQueuePairs()
                && state.compareTo(QueuePairState.INIT) > 0
                && (type == EventType.QUEUE_PAIR_ERROR
                        || type == EventType.QUEUE_PAIR_ACCESS_ERROR
                        || type == EventType.QUEUE_PAIR_REQUEST_ERROR)) {
            mustFail = true;
        }
        refreshQuietly();
    }

    /**
     * Records a suspected cause, unless one is known. Its status is {@code FLUSHED}, so that the first real error
     * replaces it.
     */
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

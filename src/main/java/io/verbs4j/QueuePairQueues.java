package io.verbs4j;

import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.Status;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A queue pair's send and receive queues, through its creation, a reset and its close. Runs under the device's lock. */
final class QueuePairQueues {
    private final QueuePair queuePair;
    private final @Nullable SharedReceiveQueue shared;
    private final List<WorkQueue> own = new ArrayList<>(2);
    private @Nullable SendQueue sends;
    private @Nullable ReceiveQueue receives;
    private boolean destroyed;

    QueuePairQueues(QueuePair queuePair, @Nullable SharedReceiveQueue shared) {
        this.queuePair = queuePair;
        this.shared = shared;
    }

    void open(CompletionQueue sendCompletions, CompletionQueue receiveCompletions) {
        queuePair.dependOn(sendCompletions);
        queuePair.dependOn(receiveCompletions);
        QueuePairShape shape = queuePair.settings.shape();
        boolean datagrams = shape.type() == QueuePairType.UD;
        long maxMessage =
                datagrams ? queuePair.settings.mtu() : queuePair.settings.port().maxMessageSize();
        sends = attach(new SendQueue(queuePair, sendCompletions, shape, maxMessage));
        if (shared != null) {
            queuePair.dependOn(shared);
            receives = shared.receives();
            receiveCompletions.poller.table.addSharer(queuePair);
        } else {
            ProtectionDomain domain = queuePair.domain();
            int depth = shape.receiveDepth();
            DatagramHeaders headers = datagrams ? new DatagramHeaders(domain, queuePair, depth) : null;
            int segments = shape.receiveSegments() - (datagrams ? 1 : 0);
            receives = attach(new ReceiveQueue(
                    queuePair, domain, receiveCompletions, queuePair.pair.newReceiveChain(), depth, segments, headers));
        }
    }

    private <T extends WorkQueue> T attach(T queue) {
        own.add(queue);
        QueueLife.attach(queue);
        return queue;
    }

    /** Returns the queues that are the queue pair's own, which a shared receive queue is not. */
    List<WorkQueue> own() {
        return own;
    }

    SendQueue sends() {
        return Objects.requireNonNull(sends);
    }

    ReceiveQueue receives() {
        return Objects.requireNonNull(receives);
    }

    /** Says whether the queue pair may have taken receives from a shared queue that will stay open. */
    boolean drawsOn(Predicate<SharedReceiveQueue> staysOpen) {
        QueuePairState state = queuePair.health.state();
        boolean connected = state.compareTo(QueuePairState.INIT) > 0 || queuePair.connection != null;
        return shared != null && connected && staysOpen.test(shared);
    }

    /** Moves the queue pair to RESET, and cancels what was outstanding. */
    void reset() {
        try {
            quiesce(WorkQueue.RESETTING);
            queuePair.pair.modify(QueuePairAttributes.of(QueuePairState.RESET));
            for (WorkQueue queue : own) {
                // A reset empties the device's queue without completions.
                QueueLife.settle(queue, queue.posted, Status.CANCELLED);
                queue.firstSinceReset = queue.posted;
                queue.halted = false;
            }
        } catch (RuntimeException | Error e) {
            // It is unknown what the device still has, and only a queue pair that has failed is safe then.
            own.forEach(queue -> queue.halted = true);
            queuePair.health.failSoon("a reset did not finish");
            throw e;
        }
        queuePair.health.entered(QueuePairState.RESET);
    }

    /** Stops posting, and saves the completions so far: some devices drop them with the queue pair. */
    private void quiesce(int mode) {
        for (WorkQueue queue : own) {
            QueueLife.changeMode(queue, mode);
            if (queue.outstanding() > 0) {
                queue.poller.collect();
            }
        }
        if (shared != null && drawsOn(queue -> true)) {
            // This gives back a shared receive that a message has only half filled.
            queuePair.health.flush();
            shared.completions.poller.collect();
        }
    }

    /** Stops posting, destroys the native queue pair, and cancels what was outstanding. May be repeated after an error. */
    void close(Resource.Ending why, Runnable destroy) {
        if (why == Resource.Ending.REMOVED) {
            queuePair.health.removed();
        }
        RuntimeException refused = null;
        if (!destroyed) {
            quiesce(WorkQueue.CLOSED);
            if (sends != null) {
                sends.noteClosed();
            }
            try {
                destroy.run();
            } catch (RuntimeException e) {
                // It leaks, but it must no longer write to buffers that are about to be given back.
                queuePair.health.flush();
                refused = e;
            }
            destroyed = true;
        }
        for (WorkQueue queue : own) {
            QueueLife.detach(queue);
        }
        if (shared != null) {
            shared.completions.poller.sharerClosed(queuePair);
        }
        if (refused != null) {
            throw refused;
        }
    }
}

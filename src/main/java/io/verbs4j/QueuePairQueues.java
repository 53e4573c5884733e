package io.verbs4j;

import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A queue pair's send and receive queues, through its creation, a reset and its close. Runs under the device's lock. */
final class QueuePairQueues {
    private final QueuePair queuePair;
    private final @Nullable SharedReceiveQueue shared;
    private final List<WorkQueue> own = new ArrayList<>(2);
    private @Nullable SendQueue sends;
    private @Nullable ReceiveQueue receives;

    QueuePairQueues(QueuePair queuePair, @Nullable SharedReceiveQueue shared) {
        this.queuePair = queuePair;
        this.shared = shared;
    }

    void open(CompletionQueue sendCompletions, CompletionQueue receiveCompletions) {
        queuePair.dependOn(sendCompletions);
        queuePair.dependOn(receiveCompletions);
        QueuePairShape shape = queuePair.settings.shape();
        boolean datagrams = shape.type() == QueuePairType.UD;
        sends = attach(new SendQueue(queuePair, sendCompletions, queuePair.settings));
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
        queue.join();
        own.add(queue);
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

    /** Moves the queue pair to RESET, and cancels what was outstanding. */
    void reset() {
        quiesce(WorkQueue.NOT_READY);
        try {
            queuePair.pair.modify(QueuePairAttributes.of(QueuePairState.RESET));
            queuePair.health.entered(QueuePairState.RESET);
        } catch (RdmaException e) {
            queuePair.health.refreshQuietly();
            throw e;
        }
        own.forEach(WorkQueue::afterReset);
    }

    /** Stops posting, and saves the completions so far: some devices drop them with the queue pair. */
    private void quiesce(int mode) {
        for (WorkQueue queue : own) {
            queue.shut(mode);
            if (queue.outstanding() > 0) {
                queue.poller.collect();
            }
        }
        if (shared != null && queuePair.health.state() != QueuePairState.RESET) {
            // This gives back a shared receive that a message has only half filled.
            queuePair.health.flushAgain();
            shared.completions.poller.collect();
        }
    }

    /** Stops posting, destroys the native queue pair, and cancels what was outstanding. */
    void close(Resource.Ending why, Runnable destroy) {
        if (why == Resource.Ending.REMOVED) {
            queuePair.health.removed();
        }
        try {
            quiesce(WorkQueue.CLOSED);
            destroy.run();
        } catch (RdmaException e) {
            // It leaks, but it must no longer write to buffers that are about to be given back.
            queuePair.health.flushAgain();
            throw e;
        } finally {
            own.forEach(WorkQueue::leave);
            if (shared != null) {
                shared.completions.poller.forgetSharer(queuePair);
            }
        }
    }
}

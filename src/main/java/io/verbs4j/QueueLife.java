package io.verbs4j;

import io.verbs4j.model.Status;

/** The control calls on one send or receive queue, from its creation to its close. Each runs under the device's lock. */
final class QueueLife {
    private QueueLife() {}

    static void attach(WorkQueue queue) {
        queue.owner.context.queues.add(queue);
        queue.completions.reserve(queue.depth);
        queue.poller.table.add(queue);
    }

    /** Changes the mode. Unless the queue becomes ready, it returns only once no thread is in a native post. */
    static void changeMode(WorkQueue queue, int mode) {
        if (queue.mode != mode && queue.mode != WorkQueue.CLOSED) {
            queue.mode = mode;
            if (mode != WorkQueue.READY) {
                queue.awaitCall();
            }
        }
    }

    /** Fails the requests before a number that the device has not completed by now. */
    static void settle(WorkQueue queue, long end, Status status) {
        if (queue.outstanding() > 0) {
            queue.poller.collect();
            queue.poller.append(new Backlog.Settlement(queue, 0, end, status));
        }
    }

    /** Fails what is left after the native queue is gone, and frees the queue's memory. May be repeated. */
    static void detach(WorkQueue queue) {
        if (!queue.owner.context.queues.contains(queue)) {
            return;
        }
        // A thread that is still staging frees the memory when it submits.
        boolean entered = queue.tryEnter();
        if (queue.isOwner()) {
            queue.freeStaging();
        }
        if (entered) {
            queue.posted = queue.staged;
            queue.leave();
        }
        if (queue.outstanding() > 0) {
            queue.poller.collect();
        }
        queue.poller.queueClosed(queue);
        queue.owner.context.queues.remove(queue);
        queue.completions.reserve(-queue.depth);
    }
}

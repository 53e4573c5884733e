package io.verbs4j;

import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.base.SystemProperties;
import io.verbs4j.internal.concurrent.DeferredWork;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The bounded wait before a close, for traffic that the close would cut off. It takes no callback from the application:
 * it collects the device's entries, which later polls still deliver. Each step runs under the device's lock, and the
 * waiting between them does not.
 *
 * <p>First the send queues stop taking requests, and the sends and writes that were submitted get time to complete.
 * Then some queue pairs are moved to the error state and given time to flush: one whose last requests were unsignaled,
 * since only a flush shows that they had not finished; and one that takes from a shared receive queue, which would
 * otherwise lose the receives that it has begun.
 */
final class Linger {
    static final String PROPERTY = "verbs4j.linger";

    private static final long DEFAULT_MILLIS = 1000;

    /** The device never reports unsignaled requests that succeed, so waiting for them always takes all of this time. */
    private static final Duration UNSIGNALED_TIME = Duration.ofMillis(20);

    private static final Duration FLUSH_TIME = Duration.ofMillis(2);
    private static final Duration LAST_RECEIVE_TIME = Duration.ofSeconds(1);
    private static final long FIRST_PAUSE_NANOS = 20_000;
    private static final long LONGEST_PAUSE_NANOS = 2_000_000;

    /** A send queue, with how far it had posted and signaled when the close began. */
    private record Sender(SendQueue queue, long posted, long signaled, boolean closing) {
        boolean awaits(long end) {
            return queue.mode == WorkQueue.READY
                    && queue.outcomes.countMessages(queue.outcomes.firstUnreported(), end) > 0;
        }
    }

    private final List<Sender> senders = new ArrayList<>();
    private final List<QueuePair> sharers = new ArrayList<>();
    private final long start = System.nanoTime();
    private final long limit = SystemProperties.millis(PROPERTY, DEFAULT_MILLIS).toNanos();

    /** When a signaled request was last seen to be under way. */
    private long signaledSeenAt = start;

    private boolean flushing;
    private long flushedAt;
    private long lastReceivesAt;

    private Linger(Resource target) {
        Set<Resource> family = new HashSet<>(target.family());
        for (Resource member : family) {
            if (member instanceof QueuePair queuePair && queuePair.isOpen()) {
                queuePair.sends().room = 0;
                queuePair.sends().synchronizeWithOwner();
                queuePair.sends().signalLast();
                add(queuePair.sends(), true);
                addIfSharer(queuePair, family);
            }
        }
        if (target.kind == Resource.Kind.REGION || target.kind == Resource.Kind.POOL) {
            for (WorkQueue queue : target.context.queues) {
                if (queue instanceof SendQueue sends && sends.anyOutstanding(slot -> uses(sends, slot, family))) {
                    add(sends, false);
                }
            }
        }
    }

    private Linger() {}

    private static boolean uses(SendQueue queue, int slot, Set<Resource> family) {
        for (int part = queue.bufferCount(slot) - 1; part >= 0; part--) {
            RegisteredBuffer buffer = queue.buffer(slot, part);
            if (buffer != null && family.contains(buffer.region)) {
                return true;
            }
        }
        return false;
    }

    private Linger add(SendQueue queue, boolean closing) {
        Sender sender = new Sender(queue, queue.posted, Math.min(queue.posted, queue.signaledUpTo()), closing);
        if (sender.awaits(sender.posted)) {
            senders.add(sender);
        }
        return this;
    }

    private Linger addIfSharer(QueuePair queuePair, Set<Resource> family) {
        if (queuePair.context.traits.reportsLastSharedReceive()
                && queuePair.queues.drawsOn(shared -> !family.contains(shared))) {
            sharers.add(queuePair);
        }
        return this;
    }

    /** Waits before a close. An interrupt ends the wait, and stays set. The caller must not hold the lock. */
    static void await(Resource target) {
        await(target.context, () -> new Linger(target));
    }

    /** Waits before a reset, which gives up the queue pair's own requests but must not lose a shared queue's. */
    static void awaitReset(QueuePair queuePair) {
        await(queuePair.context, () -> new Linger().addIfSharer(queuePair, Set.of()));
    }

    /** Waits before a disconnect, for the sends and writes that were submitted. */
    static void awaitSends(QueuePair queuePair) {
        await(queuePair.context, () -> new Linger().add(queuePair.sends(), false));
    }

    private static void await(Context context, Supplier<Linger> start) {
        Linger linger = null;
        for (long pause = FIRST_PAUSE_NANOS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_NANOS)) {
            context.lock.lock();
            try {
                linger = linger == null ? start.get() : linger;
                if (linger.step() || Thread.currentThread().isInterrupted()) {
                    return;
                }
            } finally {
                context.lock.unlock();
            }
            LockSupport.parkNanos(pause);
        }
    }

    /** Waits on the event thread, and then runs a step on a thread that may block. */
    static void thenRun(Resource target, Runnable step) {
        DeferredWork.Task task = new DeferredWork.Task() {
            private @Nullable Linger linger;

            @Override
            protected int run() {
                try {
                    linger = linger == null ? new Linger(target) : linger;
                    if (!linger.step()) {
                        return 1;
                    }
                } catch (RuntimeException e) {
                    Log.warning("cannot wait for the traffic of " + target, e);
                }
                CallbackThreads.execute(step);
                return DeferredWork.DONE;
            }
        };
        if (!target.context.deferred.schedule(task)) {
            CallbackThreads.execute(step);
        }
    }

    /** Says whether the wait is over. */
    private boolean step() {
        if (!flushing) {
            if (isSending()) {
                return false;
            }
            flush();
        }
        senders.removeIf(sender -> !sender.closing || !sender.queue.owner.isOpen());
        sharers.removeIf(queuePair -> !queuePair.isOpen() || queuePair.health.lastReceiveReached);
        return (senders.isEmpty() || Deadline.nanosLeft(flushedAt) <= 0)
                && (sharers.isEmpty() || Deadline.nanosLeft(lastReceivesAt) <= 0);
    }

    private boolean isSending() {
        senders.removeIf(sender -> !sender.awaits(sender.posted));
        Set<Poller> pollers = new HashSet<>();
        for (Sender sender : senders) {
            if (pollers.add(sender.queue.poller)) {
                sender.queue.poller.collect();
            }
        }
        senders.removeIf(sender -> !sender.awaits(sender.posted));
        long now = System.nanoTime();
        for (Sender sender : senders) {
            if (sender.awaits(sender.signaled)) {
                signaledSeenAt = now;
            }
        }
        return !senders.isEmpty() && now - start < limit && now - signaledSeenAt < UNSIGNALED_TIME.toNanos();
    }

    private void flush() {
        // Signaled requests that are still unreported are known to be lost, and need no flush to show it.
        senders.removeIf(sender -> !sender.closing || sender.awaits(sender.signaled));
        for (Sender sender : senders) {
            ((QueuePair) sender.queue.owner).health.fail("it was closed");
        }
        for (QueuePair sharer : sharers) {
            sharer.health.fail("it was closed or reset");
        }
        flushedAt = Deadline.after(FLUSH_TIME);
        lastReceivesAt = Deadline.after(LAST_RECEIVE_TIME);
        flushing = true;
    }
}

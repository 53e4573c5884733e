package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Sleeps on many completion queues, of any devices, as a {@link java.nio.channels.Selector} does on sockets. A queue is
 * selected for as long as a poll may find something there, so it need not be emptied. One that has been closed is
 * selected until it has no callback left, at least once, and then leaves the set.
 *
 * <p>One thread at a time selects. Any thread may add, remove, wake and close. Closing the set leaves its queues open.
 */
public final class WaitSet implements AutoCloseable {
    /** One queue. Its callback puts it on the list of those that are ready. */
    private final class Member implements Runnable {
        final CompletionQueue queue;
        boolean listed;
        volatile boolean removed;

        Member(CompletionQueue queue) {
            this.queue = queue;
        }

        @Override
        public void run() {
            synchronized (members) {
                if (!listed && !removed) {
                    ready.add(this);
                    listed = true;
                    LockSupport.unpark(selector);
                }
            }
        }
    }

    /** Its monitor guards the fields below. */
    private final Map<CompletionQueue, Member> members = new HashMap<>();

    private final List<Member> ready = new ArrayList<>();
    private @Nullable Thread selector;
    private boolean woken;
    private boolean closed;

    /** The queues of the last selection, which the next one must arm again. Only the selecting thread uses it. */
    private final List<Member> selected = new ArrayList<>();

    /** Creates an empty set. */
    public WaitSet() {}

    /** Adds a queue, unless it is in the set. A selection that is under way includes it. */
    public void add(CompletionQueue queue) {
        Member member = new Member(Objects.requireNonNull(queue));
        synchronized (members) {
            checkOpen();
            if (members.putIfAbsent(queue, member) != null) {
                return;
            }
        }
        try {
            arm(member);
        } catch (RuntimeException | Error e) {
            remove(queue);
            throw e;
        }
    }

    private static void arm(Member member) {
        if (member.removed) {
            return;
        }
        if (member.queue.addCallback(member)) {
            member.queue.wait.removeCallback(member);
            member.run();
        } else if (member.removed) {
            member.queue.wait.removeCallback(member);
        }
    }

    /** Removes a queue, if it is in the set. */
    public void remove(CompletionQueue queue) {
        Member member;
        synchronized (members) {
            member = members.remove(queue);
        }
        if (member != null) {
            member.removed = true;
            queue.wait.removeCallback(member);
        }
    }

    /**
     * Sleeps until some queues are ready, and passes each to an action on this thread. The action should poll it.
     *
     * @return the number of queues; 0 if the time ran out, or after a {@link #wakeup} or the close
     * @throws IllegalStateException if the set is closed already, or another thread is selecting
     */
    public int select(Consumer<CompletionQueue> action, Duration timeout) throws InterruptedException {
        Objects.requireNonNull(action);
        long deadline = Deadline.after(timeout);
        synchronized (members) {
            checkOpen();
            if (selector != null) {
                throw new IllegalStateException(selector + " is selecting on this wait set already");
            }
            selector = Thread.currentThread();
        }
        try {
            while (!selected.isEmpty()) {
                arm(selected.get(selected.size() - 1));
                selected.remove(selected.size() - 1);
            }
            while (!takeReady() && Deadline.nanosLeft(deadline) > 0) {
                LockSupport.parkNanos(this, Deadline.nanosLeft(deadline));
            }
            int count = 0;
            for (int at = 0; at < selected.size(); at++) {
                if (!selected.get(at).removed) {
                    CompletionQueue queue = selected.get(at).queue;
                    boolean finished = !queue.isOpen() && queue.poller.isFinished();
                    count++;
                    action.accept(queue);
                    if (finished) {
                        remove(queue);
                    }
                }
            }
            return count;
        } finally {
            synchronized (members) {
                selector = null;
            }
        }
    }

    /** Moves the ready queues to the selection, and says whether the sleep is over. */
    private boolean takeReady() throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException("interrupted while waiting on a wait set");
        }
        synchronized (members) {
            while (!ready.isEmpty()) {
                Member member = ready.get(ready.size() - 1);
                if (!member.removed) {
                    selected.add(member);
                }
                ready.remove(ready.size() - 1);
                member.listed = false;
            }
            boolean over = woken || closed || !selected.isEmpty();
            woken = false;
            return over;
        }
    }

    /** Ends the selection that is under way, or else the next one. */
    public void wakeup() {
        synchronized (members) {
            woken = true;
            LockSupport.unpark(selector);
        }
    }

    private void checkOpen() {
        if (closed) {
            throw new IllegalStateException("the wait set is closed");
        }
    }

    /** Removes every queue, and ends a selection that is under way. It may be called more than once. */
    @Override
    public void close() {
        List<CompletionQueue> queues;
        synchronized (members) {
            closed = true;
            LockSupport.unpark(selector);
            queues = List.copyOf(members.keySet());
        }
        queues.forEach(this::remove);
    }
}

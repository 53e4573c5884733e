package io.verbs4j.internal.concurrent;

import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.base.Threads;
import io.verbs4j.internal.os.InterruptWatch;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The threads and callbacks that wait for one completion queue.
 *
 * <p>Threads wait in line, and only the first, the leader, arms the queue and sleeps on it. It arms, then polls, and only
 * then sleeps, so a completion is either found by that poll or raises an event. When the leader leaves, the next thread
 * does the same. A leader that is a platform thread sleeps in the kernel itself, which saves a hand-over; a virtual thread
 * parks, and the shared {@link Watcher} takes the event for it.
 *
 * <p>The monitor guards every field, and is never held during a sleep or a callback.
 */
public final class CompletionWait {
    private static final int UNARMED = 0;
    private static final int ARMED_FOR_SOLICITED = 1;
    private static final int ARMED_FOR_ALL = 2;
    private static final String CALLBACK_THREW = "a whenReady callback threw";

    private final NativeCompletionQueue queue;
    private final InterruptWatch interrupts = new InterruptWatch(this::signalLeader);
    private final List<Thread> line = new ArrayList<>();
    private final List<Runnable> callbacks = new ArrayList<>();

    /** How many threads in the line wait for any completion, and not only for solicited ones. */
    private int waitingForAll;

    private int armed = UNARMED;

    /** Whether the leader has a reason to poll again that has arisen since it armed. */
    private boolean signaled;

    private boolean inKernel;
    private boolean closed;
    private Watcher.@Nullable Entry watch;

    /** Counts the calls of {@link #wakeup}, so that each waiting thread notices one. */
    private volatile int wakeups;

    private boolean wakeupPending;

    public CompletionWait(NativeCompletionQueue queue) {
        this.queue = queue;
    }

    /** Puts this thread in line, and returns a ticket for {@link #wasWoken}. It must then call {@link #leave}. */
    public synchronized int join(boolean solicitedOnly) {
        line.add(Thread.currentThread());
        if (!solicitedOnly && waitingForAll++ == 0 && line.size() > 1) {
            signalLeader();
        }
        int ticket = wakeupPending ? wakeups - 1 : wakeups;
        wakeupPending = false;
        return ticket;
    }

    public synchronized void leave(boolean solicitedOnly) {
        int place = line.indexOf(Thread.currentThread());
        line.remove(place);
        waitingForAll -= solicitedOnly ? 0 : 1;
        if (place == 0) {
            signalLeader();
        }
    }

    public boolean wasWoken(int ticket) {
        return ticket != wakeups;
    }

    /** Ends the waits that are under way, or else the next one. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // written under the monitor
    public synchronized void wakeup() {
        wakeups++;
        wakeupPending = line.isEmpty();
        signalLeader();
    }

    /** Arms the queue if this thread is the leader, and says whether it is. The leader must poll before it sleeps. */
    public synchronized boolean armIfLeader() {
        if (line.get(0) != Thread.currentThread()) {
            return false;
        }
        signaled = false;
        if (!closed) {
            setWatched(!callbacks.isEmpty() || Threads.isVirtual(Thread.currentThread()));
            arm(waitingForAll > 0 ? ARMED_FOR_ALL : ARMED_FOR_SOLICITED);
        }
        return true;
    }

    private void arm(int needed) {
        if (armed < needed) {
            queue.arm(needed == ARMED_FOR_SOLICITED);
            armed = needed;
        }
    }

    private void setWatched(boolean watched) {
        if (watched && watch == null) {
            watch = Watcher.add(queue, this);
        } else if (!watched && watch != null) {
            watch.remove();
            watch = null;
        }
    }

    /** Sleeps until the thread's turn, an event, a signal, an interrupt or the deadline. It may end early. */
    public void sleep(boolean leader, long deadline) {
        boolean direct;
        synchronized (this) {
            if (leader && (signaled || closed)) {
                return;
            }
            direct = leader && watch == null;
            inKernel |= direct;
        }
        if (direct) {
            sleepInKernel(deadline);
        } else {
            LockSupport.parkNanos(this, Deadline.nanosLeft(deadline));
        }
    }

    private void sleepInKernel(long deadline) {
        try {
            interrupts.enter();
            queue.await(Deadline.millisLeft(deadline));
        } finally {
            synchronized (this) {
                inKernel = false;
                armed = UNARMED;
            }
            interrupts.leave();
        }
        // A callback may have been added during the sleep, and its event taken here.
        runCallbacksLater();
    }

    /** Adds a callback for the next event or signal, and arms the queue. The caller must then look for earlier completions. */
    public synchronized void addCallback(Runnable callback) {
        if (!closed) {
            setWatched(true);
            arm(ARMED_FOR_ALL);
        }
        callbacks.add(callback);
        if (inKernel) {
            signalLeader();
        }
    }

    public synchronized void removeCallback(Runnable callback) {
        callbacks.remove(callback);
    }

    /** Tells the waiters that a poll has something to find, though the device may raise no event for it. */
    public void signal() {
        signalLeader();
        runCallbacksLater();
    }

    private synchronized void signalLeader() {
        signaled = true;
        if (inKernel) {
            queue.wake();
        } else if (!line.isEmpty() && line.get(0) != Thread.currentThread()) {
            LockSupport.unpark(line.get(0));
        }
    }

    /** The caller may hold a device's lock or a queue's gate, so it cannot run the application's code itself. */
    private synchronized void runCallbacksLater() {
        while (!callbacks.isEmpty()) {
            Runnable callback = callbacks.get(0);
            CallbackThreads.execute(() -> run(callback));
            callbacks.remove(0);
        }
    }

    /** Takes an event on the watcher's thread, and runs the callbacks there. The list is scratch space. */
    void onEvent(List<Runnable> due) {
        synchronized (this) {
            if (watch == null) {
                return;
            }
            for (int at = 0; at < callbacks.size(); at++) {
                due.add(callbacks.get(at));
            }
            queue.takeEvent();
            callbacks.clear();
            armed = UNARMED;
            signalLeader();
        }
        for (int at = 0; at < due.size(); at++) {
            run(due.get(at));
        }
    }

    private static void run(Runnable callback) {
        try {
            callback.run();
        } catch (RuntimeException | Error e) {
            Log.warning(CALLBACK_THREW, e);
        }
    }

    /** Ends every wait, and returns once no thread can touch the native queue through this object. May be repeated. */
    public void close() {
        synchronized (this) {
            closed = true;
            setWatched(false);
        }
        signal();
        for (int attempt = 0; isInKernel(); attempt++) {
            Deadline.backOff(attempt);
        }
    }

    private synchronized boolean isInKernel() {
        return inKernel;
    }
}

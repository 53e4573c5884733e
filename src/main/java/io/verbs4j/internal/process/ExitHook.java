package io.verbs4j.internal.process;

import io.verbs4j.internal.base.Deadline;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A shutdown hook that lets the application's hooks finish first, for a bounded time.
 *
 * <p>The JVM does not list its hooks. But one thread starts them all, and then joins them in the same order. So the hooks
 * that came before this one have ended once that thread tries to join this one, and those that come after it are among the
 * threads that were not there when it was started.
 */
public final class ExitHook extends Thread {
    private static final long PAUSE_NANOS = 200_000;
    private static final long LONGEST_PAUSE_NANOS = 10_000_000;

    private final Duration grace;
    private final BooleanSupplier isNeeded;
    private final Runnable action;
    private @Nullable Thread starter;
    private Set<Thread> earlier = Set.of();
    private long deadline;

    /** The wait also ends as soon as {@code isNeeded} says no. The action runs in any case. */
    public ExitHook(Duration grace, BooleanSupplier isNeeded, Runnable action) {
        super(null, null, "verbs4j-exit", 0, false);
        this.grace = grace;
        this.isNeeded = isNeeded;
        this.action = action;
    }

    @Override
    public synchronized void start() {
        try {
            earlier = liveThreads();
            starter = Thread.currentThread();
        } catch (RuntimeException | Error shortage) {
            // The hook then does not wait. It must still start, and so must the hooks after it.
        }
        super.start();
    }

    @Override
    public void run() {
        try {
            if (starter != null) {
                deadline = Deadline.after(grace);
                awaitOtherHooks(starter);
            }
        } finally {
            action.run();
        }
    }

    /** A join waits on the joined thread's monitor. While this thread holds its own, a thread that joins it is blocked. */
    private synchronized void awaitOtherHooks(Thread exiting) {
        notifyAll();
        await(() -> exiting.getState() != State.RUNNABLE);
        Set<Thread> later = liveThreads();
        later.removeIf(thread -> earlier.contains(thread) || thread.getName().startsWith("verbs4j-"));
        await(() -> staysBlocked(exiting) && later.stream().noneMatch(Thread::isAlive));
    }

    /** The exiting thread is also blocked for an instant when another hook that it has joined ends. */
    private static boolean staysBlocked(Thread exiting) {
        if (exiting.getState() != State.BLOCKED) {
            return false;
        }
        LockSupport.parkNanos(PAUSE_NANOS);
        return exiting.getState() == State.BLOCKED;
    }

    private void await(BooleanSupplier condition) {
        long pause = PAUSE_NANOS;
        while (!condition.getAsBoolean() && isNeeded.getAsBoolean() && Deadline.nanosLeft(deadline) > 0) {
            LockSupport.parkNanos(pause);
            pause = Math.min(2 * pause, LONGEST_PAUSE_NANOS);
        }
    }

    /** Lists the platform threads without stopping any. */
    private static Set<Thread> liveThreads() {
        ThreadGroup root = Thread.currentThread().getThreadGroup();
        while (root.getParent() != null) {
            root = root.getParent();
        }
        Thread[] threads = new Thread[2 * root.activeCount() + 16];
        Set<Thread> found = Collections.newSetFromMap(new IdentityHashMap<>());
        found.addAll(Arrays.asList(threads).subList(0, root.enumerate(threads)));
        return found;
    }
}

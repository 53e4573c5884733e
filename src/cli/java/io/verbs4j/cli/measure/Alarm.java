package io.verbs4j.cli.measure;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The first failure at one end of a test, from whichever thread saw it. Later ones are its consequences. Code that blocks
 * registers an action that unblocks it, so the measured loops need not poll for failure. Thread-safe.
 */
public final class Alarm {
    private final List<Runnable> wakers = new ArrayList<>();
    private @Nullable RuntimeException first;

    /** Reports a failure, and returns the first. */
    public RuntimeException raise(RuntimeException failure) {
        List<Runnable> toWake;
        synchronized (this) {
            if (first != null) {
                return first;
            }
            first = failure;
            toWake = List.copyOf(wakers);
        }
        for (Runnable waker : toWake) {
            try {
                waker.run();
            } catch (RuntimeException consequence) {
                // A close throws if it lost a send. The other wakers must still run.
                failure.addSuppressed(consequence);
            }
        }
        return failure;
    }

    /** Runs an action when the alarm is raised, or throws if it has been. */
    public synchronized void onRaised(Runnable waker) {
        check();
        wakers.add(waker);
    }

    /** Throws the first failure, if there is one. */
    public synchronized void check() {
        if (first != null) {
            throw first;
        }
    }
}

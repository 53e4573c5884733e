package io.verbs4j.cli.measure;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The first failure at one end of a test, from whichever thread saw it. Later ones are its consequences. Whatever blocks
 * asks to be woken by it, so the measured loops need no check of their own. Thread-safe.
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
        toWake.forEach(Runnable::run);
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

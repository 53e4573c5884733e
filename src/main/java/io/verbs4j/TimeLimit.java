package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Locks;
import io.verbs4j.model.RdmaException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * The time allowed for a connect or an accept. It includes any wait for the device's lock, behind another thread's slow
 * call.
 */
record TimeLimit(Duration timeout, long deadline) {
    static TimeLimit startingNow(Duration timeout) {
        return new TimeLimit(timeout, Deadline.after(timeout));
    }

    /** Runs a control call of an object, unless its lock stays taken for too long. */
    <T> T control(Resource object, Supplier<T> call) throws InterruptedException {
        return run(object.context.lock.tryLock(Deadline.nanosLeft(deadline), TimeUnit.NANOSECONDS), object, call);
    }

    /** Runs a control call for a method that returns a future, and so leaves an interrupt set. */
    <T> T controlUninterruptibly(Resource object, Supplier<T> call) {
        return run(Locks.tryUntil(object.context.lock, deadline), object, call);
    }

    private <T> T run(boolean locked, Resource object, Supplier<T> call) {
        if (!locked) {
            throw new RdmaException(
                    RdmaException.Reason.TIMED_OUT,
                    "cannot use " + object + " within " + this + ": the device is busy with another thread's call");
        }
        try {
            return object.control(call);
        } finally {
            object.context.lock.unlock();
        }
    }

    @Override
    public String toString() {
        return TimeUnit.NANOSECONDS.toMillis(Deadline.nanos(timeout)) + " ms";
    }
}

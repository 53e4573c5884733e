package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.os.WindowsEvent;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.lang.invoke.VarHandle;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * An {@code OVERLAPPED}, with room behind it for a call's output. One call at a time uses it.
 *
 * <p>Many share one event, since a thread can wait on 64 at most. Starting a call resets that event, so whoever starts
 * one must look at all the others afterwards, or set the event for a thread that will.
 */
final class Overlapped {
    private static final int STATUS = 0;
    private static final int EVENT = 24;
    private static final int OUTPUT = 32;
    private static final long CANCEL_NANOS = TimeUnit.SECONDS.toNanos(5);

    /** Calls that did not end when they were cancelled. The driver may yet write to their memory. */
    private static final Set<Overlapped> STUCK = ConcurrentHashMap.newKeySet();

    private final NativeBlock block = new NativeBlock(OUTPUT + Long.BYTES);
    private final WindowsEvent event;
    private boolean started;

    Overlapped(WindowsEvent event) {
        this.event = event;
        block.bytes().putLong(EVENT, event.handle());
    }

    long address() {
        return block.address();
    }

    long outputAddress() {
        return block.address() + OUTPUT;
    }

    int output() {
        return block.bytes().getInt(OUTPUT);
    }

    /** Calls a method, whose arguments include {@link #address()}, and has the event's waiter look around. */
    void start(Com object, Method method, String subject, Object... arguments) {
        try {
            started(object.invoke(method, arguments), method, subject);
        } finally {
            event.set();
        }
    }

    /** Takes the result of a method that was given {@link #address()}. Allocates nothing unless it failed. */
    void started(int result, Method method, String subject) {
        if (result != WvStatus.IO_PENDING) {
            // A call that fails at once never completes, whatever it has left in the status.
            WvStatus.check(result, method.toString(), subject);
        }
        started = true;
    }

    private int status() {
        int status = block.bytes().getInt(STATUS);
        VarHandle.acquireFence();
        return status;
    }

    boolean isIdle() {
        return !started;
    }

    boolean isPending() {
        return started && status() == WvStatus.PENDING;
    }

    boolean isDone() {
        return started && status() != WvStatus.PENDING;
    }

    /** Returns the raw status of a call that is done, as {@code GetOverlappedResult} would, and becomes idle. */
    int finish() {
        started = false;
        return status();
    }

    /** Cancels an object's calls, and waits for them, as must be done before its release. */
    static void cancel(Com object, List<Overlapped> calls) {
        if (calls.stream().anyMatch(Overlapped::isPending)) {
            object.invoke(Method.CANCEL);
        }
        long deadline = System.nanoTime() + CANCEL_NANOS;
        while (calls.stream().anyMatch(Overlapped::isPending)) {
            if (System.nanoTime() - deadline > 0) {
                STUCK.addAll(calls);
                throw new RdmaException(
                        Reason.BUSY, "the driver did not end a call that was cancelled; see the system event log");
            }
            LockSupport.parkNanos(100_000);
        }
    }
}

package io.verbs4j.internal.base;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Makes and joins the library's own threads. */
public final class Threads {
    /** {@code Thread.isVirtual}, or a constant false before Java 21. */
    private static final MethodHandle IS_VIRTUAL = findIsVirtual();

    private static final long RETRY_NANOS = 10_000_000;

    private Threads() {}

    private static MethodHandle findIsVirtual() {
        try {
            return MethodHandles.publicLookup()
                    .findVirtual(Thread.class, "isVirtual", MethodType.methodType(boolean.class));
        } catch (ReflectiveOperationException tooOld) {
            return MethodHandles.dropArguments(MethodHandles.constant(boolean.class, false), 0, Thread.class);
        }
    }

    public static boolean isVirtual(Thread thread) {
        try {
            return (boolean) IS_VIRTUAL.invokeExact(thread);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        }
    }

    /** Returns a thread that is not yet started, does not keep the JVM alive, and inherits no thread-local values. */
    public static Thread daemon(Runnable task, String name) {
        Thread thread = new Thread(null, task, name, 0, false);
        thread.setDaemon(true);
        return thread;
    }

    /**
     * Returns a {@link #daemon} that repeats a step until it returns false. A step that throws is run again after a pause, so
     * the thread outlives every error, a full heap included.
     */
    public static Thread repeating(BooleanSupplier step, String name) {
        // Made here, since the new thread may never have the heap for it.
        String trouble = name + " has met an error, and tries again";
        return daemon(() -> repeat(step, trouble), name);
    }

    private static void repeat(BooleanSupplier step, String trouble) {
        while (true) {
            try {
                while (step.getAsBoolean()) {}
                return;
            } catch (OutOfMemoryError shortage) {
                // Not logged: it comes again at every try, for as long as the shortage lasts.
            } catch (RuntimeException | Error e) {
                Log.warning(trouble, e);
            }
            Thread.interrupted();
            LockSupport.parkNanos(RETRY_NANOS);
        }
    }

    /** Waits for a thread until a {@link Deadline}. An interrupt ends the wait, and stays set. */
    public static void join(Thread thread, long deadline) {
        try {
            TimeUnit.NANOSECONDS.timedJoin(thread, Deadline.nanosLeft(deadline));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}

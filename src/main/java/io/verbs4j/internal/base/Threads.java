package io.verbs4j.internal.base;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.TimeUnit;

/** Makes and joins the library's own threads. */
public final class Threads {
    /** {@code Thread.isVirtual}, or a constant false before Java 21. */
    private static final MethodHandle IS_VIRTUAL = findIsVirtual();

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

    /** Waits for a thread until a {@link Deadline}. An interrupt ends the wait, and stays set. */
    public static void join(Thread thread, long deadline) {
        try {
            TimeUnit.NANOSECONDS.timedJoin(thread, Deadline.nanosLeft(deadline));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}

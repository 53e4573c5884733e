package io.verbs4j;

import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The roots of the ownership graph, and the exit hook, which exists only while there is one. */
final class OpenDevices {
    private static final Duration EXIT_DEADLINE = Duration.ofSeconds(5);
    private static final Set<Device> DEVICES = new LinkedHashSet<>();
    private static @Nullable Thread hook;

    private OpenDevices() {}

    static synchronized void add(Device device) {
        DEVICES.add(device);
        if (hook == null) {
            Thread thread = new Thread(() -> releaseAll(EXIT_DEADLINE), "verbs4j-exit");
            try {
                Runtime.getRuntime().addShutdownHook(thread);
                hook = thread;
            } catch (IllegalStateException exiting) {
                // An application's own hook may open a device; the kernel frees what that leaves.
            }
        }
    }

    static synchronized void remove(Device device) {
        DEVICES.remove(device);
        if (DEVICES.isEmpty() && hook != null) {
            try {
                Runtime.getRuntime().removeShutdownHook(hook);
            } catch (IllegalStateException exiting) {
                // The hook is running, or has run.
            }
            hook = null;
        }
    }

    static synchronized List<Device> snapshot() {
        return List.copyOf(DEVICES);
    }

    /** Releases on another thread, so that a call which is stuck in a driver cannot hold up the exit. */
    static void releaseAll(Duration timeout) {
        Thread worker =
                new Thread(() -> snapshot().forEach(device -> device.end(Resource.Ending.EXIT)), "verbs4j-release");
        worker.setDaemon(true);
        worker.start();
        try {
            TimeUnit.NANOSECONDS.timedJoin(worker, Deadline.nanos(timeout));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}

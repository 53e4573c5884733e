package io.verbs4j;

import io.verbs4j.internal.base.SystemProperties;
import io.verbs4j.internal.process.LedgerPublisher;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The roots of the ownership graph. The exit hook and the monitor exist only while there is one, since the JVM would
 * otherwise hold this library's class loader through them.
 */
final class OpenDevices {
    private static final Duration EXIT_DEADLINE = Duration.ofSeconds(5);
    private static final Set<Device> DEVICES = new LinkedHashSet<>();
    private static @Nullable Thread hook;
    private static @Nullable LedgerPublisher monitor;

    private OpenDevices() {}

    static synchronized void add(Device device) {
        DEVICES.add(device);
        if (hook == null && SystemProperties.isOn("verbs4j.exitHook")) {
            Thread thread = new Thread(() -> ExitRelease.run(EXIT_DEADLINE), "verbs4j-exit");
            try {
                Runtime.getRuntime().addShutdownHook(thread);
                hook = thread;
            } catch (IllegalStateException exiting) {
                // An application's own hook may open a device; the kernel frees what that leaves.
            }
        }
        if (monitor == null && SystemProperties.isOn("verbs4j.monitor")) {
            monitor = PinnedMemory.startPublisher();
        }
    }

    static synchronized void remove(Device device) {
        DEVICES.remove(device);
        if (!DEVICES.isEmpty()) {
            return;
        }
        if (hook != null) {
            try {
                Runtime.getRuntime().removeShutdownHook(hook);
            } catch (IllegalStateException exiting) {
                // The hook is running, or has run.
            }
            hook = null;
        }
        if (monitor != null) {
            monitor.stop();
            monitor = null;
        }
    }

    static synchronized List<Device> snapshot() {
        return List.copyOf(DEVICES);
    }
}

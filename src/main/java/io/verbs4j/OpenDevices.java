package io.verbs4j;

import io.verbs4j.internal.base.SystemProperties;
import io.verbs4j.internal.ledger.Reports;
import io.verbs4j.internal.process.ExitHook;
import io.verbs4j.internal.process.ExitRelease;
import io.verbs4j.internal.process.LedgerPublisher;
import java.time.Duration;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * The roots of the ownership graph. The exit hook and the monitor exist only while there is one, since the JVM would
 * otherwise hold this library's class loader through them.
 */
final class OpenDevices {
    private static final Duration EXIT_DEADLINE = Duration.ofSeconds(5);
    private static final long EXIT_GRACE_MILLIS = 3000;
    private static final Set<Device> DEVICES = new LinkedHashSet<>();
    private static @Nullable Thread hook;
    private static @Nullable LedgerPublisher monitor;

    private OpenDevices() {}

    static synchronized void add(Device device) {
        DEVICES.add(device);
        if (hook == null && SystemProperties.isOn("verbs4j.exitHook")) {
            Duration grace = SystemProperties.millis("verbs4j.exitGrace", EXIT_GRACE_MILLIS);
            Thread thread = new ExitHook(grace, () -> !snapshot().isEmpty(), () -> releaseAll(EXIT_DEADLINE));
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

    /** Returns whether every device was released in time. */
    static boolean releaseAll(Duration timeout) {
        return ExitRelease.run(snapshot().stream().map(LeftOpen::new).toList(), timeout);
    }

    private record LeftOpen(Device device) implements ExitRelease.Releasable {
        @Override
        public String name() {
            return device.name();
        }

        @Override
        public Optional<String> release() {
            try {
                device.awaitSends();
            } catch (RuntimeException | Error e) {
                // The release matters more than the last sends.
            }
            device.context.lock.lock();
            try {
                if (!device.isOpen()) {
                    return Optional.empty();
                }
                List<Resource> family = device.family();
                device.end(Resource.Ending.EXIT);
                return Optional.of(contents(family) + losses(family));
            } finally {
                device.context.lock.unlock();
            }
        }

        private static String contents(List<Resource> family) {
            Map<Resource.Kind, Integer> counts = new EnumMap<>(Resource.Kind.class);
            family.forEach(member -> counts.merge(member.kind, 1, Integer::sum));
            counts.remove(Resource.Kind.DEVICE);
            StringJoiner text = new StringJoiner(", ", ", with ", "").setEmptyValue("");
            counts.forEach((kind, count) -> text.add(
                    Reports.count(count, kind.name().toLowerCase(Locale.ROOT).replace('_', ' '))));
            return text.toString();
        }

        private static String losses(List<Resource> family) {
            int lost = family.stream()
                    .mapToInt(member -> member instanceof QueuePair queuePair
                            ? queuePair.sends().countLost()
                            : 0)
                    .sum();
            return lost == 0
                    ? ""
                    : "; " + Reports.count(lost, "submitted message") + " had not completed, and may be lost";
        }
    }
}

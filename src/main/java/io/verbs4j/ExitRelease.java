package io.verbs4j;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.SystemProperties;
import io.verbs4j.internal.base.Threads;
import io.verbs4j.internal.ledger.Ledger;
import io.verbs4j.internal.ledger.Pin;
import io.verbs4j.internal.ledger.Reports;
import io.verbs4j.internal.ledger.Site;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/**
 * Lets go of one device at exit. Each device has a daemon thread, and so has the report, so that neither a call that is
 * stuck in a driver nor a full pipe can hold up the exit or another device.
 */
final class ExitRelease {
    private static final Duration REPORT_DEADLINE = Duration.ofSeconds(2);

    private final Device device;
    private final Thread thread;
    private volatile String outcome = "not released in time; the system frees it when the process ends";
    private volatile boolean released;
    private volatile boolean closedByApplication;

    private ExitRelease(Device device) {
        this.device = device;
        thread = Threads.daemon(this::release, "verbs4j-release-" + device.name());
    }

    /** Returns whether every device was released in time. */
    static boolean run(Duration timeout) {
        long deadline = Deadline.after(timeout);
        List<Pin> regions = Ledger.regions();
        List<ExitRelease> releases =
                OpenDevices.snapshot().stream().map(ExitRelease::new).toList();
        releases.forEach(release -> release.thread.start());
        releases.forEach(release -> Threads.join(release.thread, deadline));
        List<ExitRelease> leftOpen = releases.stream()
                .filter(release -> !release.closedByApplication)
                .toList();
        if (!leftOpen.isEmpty() && SystemProperties.isOn("verbs4j.exitReport")) {
            // Not through a logger: java.util.logging closes its handlers in a hook of its own.
            String report = report(leftOpen, regions);
            Thread reporter = Threads.daemon(() -> System.err.println(report), "verbs4j-report");
            reporter.start();
            Threads.join(reporter, Deadline.after(REPORT_DEADLINE));
        }
        return leftOpen.stream().allMatch(release -> release.released);
    }

    private void release() {
        device.context.locked(() -> {
            if (!device.isOpen()) {
                closedByApplication = true;
                return;
            }
            List<Resource> family = device.family();
            try {
                device.end(Resource.Ending.EXIT);
                outcome = "released" + contents(family);
                released = true;
            } catch (RuntimeException e) {
                outcome = "not fully released: " + e.getMessage();
            }
        });
    }

    private static String contents(List<Resource> family) {
        Map<Resource.Kind, Long> counts = family.stream()
                .filter(resource -> resource.kind != Resource.Kind.DEVICE)
                .collect(groupingBy(resource -> resource.kind, TreeMap::new, counting()));
        return counts.isEmpty()
                ? ""
                : counts.entrySet().stream()
                        .map(kind -> Reports.count(
                                kind.getValue(),
                                kind.getKey().name().toLowerCase(Locale.ROOT).replace('_', ' ')))
                        .collect(joining(", ", ", with ", ""));
    }

    private static String report(List<ExitRelease> releases, List<Pin> regions) {
        return "verbs4j: the application left " + Reports.count(releases.size(), "device") + " open, and "
                + Reports.total(regions) + Reports.sites(Site.of(regions))
                + releases.stream()
                        .map(release -> "\n  " + release.device + ": " + release.outcome)
                        .collect(joining());
    }
}

package io.verbs4j.internal.process;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.SystemProperties;
import io.verbs4j.internal.base.Threads;
import io.verbs4j.internal.ledger.Ledger;
import io.verbs4j.internal.ledger.Pin;
import io.verbs4j.internal.ledger.Reports;
import io.verbs4j.internal.ledger.Site;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Lets go of one device at exit. Each device has a daemon thread, and so has the report, so that neither a call that is
 * stuck in a driver nor a full pipe can hold up the exit or another device.
 */
public final class ExitRelease {
    private static final Duration REPORT_DEADLINE = Duration.ofSeconds(2);

    /** An open device. */
    public interface Releasable {
        String name();

        /** Gives up all that is native. Returns words for what it held, or nothing if it has been closed meanwhile. */
        Optional<String> release();
    }

    private final Releasable device;
    private final Thread thread;
    private volatile String outcome = "not released in time; the system frees it when the process ends";
    private volatile boolean released;
    private volatile boolean leftOpen = true;

    private ExitRelease(Releasable device) {
        this.device = device;
        thread = Threads.daemon(this::release, "verbs4j-release-" + device.name());
    }

    /** Returns whether every device was released in time. */
    public static boolean run(List<? extends Releasable> devices, Duration timeout) {
        long deadline = Deadline.after(timeout);
        List<Pin> regions = Ledger.regions();
        List<Pin> unpinned = Ledger.unpinnedRegions();
        List<ExitRelease> releases = new ArrayList<>();
        for (Releasable device : devices) {
            ExitRelease release = new ExitRelease(device);
            releases.add(release);
            release.thread.start();
        }
        releases.forEach(release -> Threads.join(release.thread, deadline));
        releases.removeIf(release -> !release.leftOpen);
        if (!releases.isEmpty() && SystemProperties.isOn("verbs4j.exitReport")) {
            // Not through a logger: java.util.logging closes its handlers in a hook of its own.
            String report = report(releases, regions) + Reports.unpinned(unpinned);
            Thread reporter = Threads.daemon(() -> System.err.println(report), "verbs4j-report");
            reporter.start();
            Threads.join(reporter, Deadline.after(REPORT_DEADLINE));
        }
        return releases.stream().allMatch(release -> release.released);
    }

    private void release() {
        try {
            Optional<String> contents = device.release();
            leftOpen = contents.isPresent();
            outcome = "released" + contents.orElse("");
            released = true;
        } catch (RuntimeException e) {
            outcome = "not fully released: " + e.getMessage();
        }
    }

    private static String report(List<ExitRelease> releases, List<Pin> regions) {
        StringBuilder text =
                new StringBuilder("verbs4j: the application left " + Reports.count(releases.size(), "device")
                        + " open, and " + Reports.total(regions) + Reports.sites(Site.of(regions)));
        releases.forEach(release -> text.append("\n  device " + release.device.name() + ": " + release.outcome));
        return text.toString();
    }
}

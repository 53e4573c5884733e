package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.base.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import jdk.jfr.FlightRecorder;

/**
 * Publishes the ledger to JMX and Flight Recorder while a device is open. Starting JMX loads hundreds of classes, so a
 * thread does it after a delay: the first open does not wait, and a short program never pays.
 */
final class Monitor {
    private static final Duration DELAY = Duration.ofSeconds(1);
    private static final Duration STOP_PATIENCE = Duration.ofSeconds(1);
    private static final boolean HAS_JFR = hasModule("jdk.jfr");

    private final CountDownLatch stopped = new CountDownLatch(1);
    private final Thread thread = Threads.daemon(this::run, "verbs4j-monitor");

    private Monitor() {}

    static Monitor start() {
        Monitor monitor = new Monitor();
        monitor.thread.start();
        return monitor;
    }

    void stop() {
        stopped.countDown();
        Threads.join(thread, Deadline.after(STOP_PATIENCE));
    }

    /** Guards every use of an event class, since loading one would start much of the recorder. */
    static boolean hasFlightRecorder() {
        return HAS_JFR && FlightRecorder.isInitialized();
    }

    private static boolean hasModule(String name) {
        return ModuleLayer.boot()
                .findModule(name)
                .filter(Monitor.class.getModule()::canRead)
                .isPresent();
    }

    private void run() {
        List<AutoCloseable> published = new ArrayList<>();
        try {
            if (stopped.await(DELAY.toNanos(), TimeUnit.NANOSECONDS)) {
                return;
            }
            if (HAS_JFR) {
                attempt(() -> published.add(FlightEvents.publishSites()));
            }
            if (hasModule("java.management")) {
                attempt(() -> published.add(LedgerBean.publish()));
            }
            stopped.await();
        } catch (InterruptedException e) {
            // A container that interrupts its threads wants them gone.
        } finally {
            for (AutoCloseable publication : published) {
                attempt(() -> {
                    publication.close();
                    return true;
                });
            }
        }
    }

    private static void attempt(Callable<Boolean> step) {
        try {
            step.call();
        } catch (Exception e) {
            Log.warning("cannot publish or withdraw the ledger of pinned memory", e);
        }
    }
}

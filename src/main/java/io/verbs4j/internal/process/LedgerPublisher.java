package io.verbs4j.internal.process;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.base.Threads;
import io.verbs4j.internal.ledger.Recorder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Publishes the ledger to JMX and Flight Recorder while a device is open. Starting JMX loads hundreds of classes, so a
 * thread does it after a delay: the first open does not wait, and a short program never pays.
 */
public final class LedgerPublisher {
    private static final Duration DELAY = Duration.ofSeconds(1);
    private static final Duration STOP_PATIENCE = Duration.ofSeconds(1);

    private final CountDownLatch stopped = new CountDownLatch(1);
    private final Thread thread = Threads.daemon(this::run, "verbs4j-monitor");
    private final Callable<AutoCloseable> bean;

    private LedgerPublisher(Callable<AutoCloseable> bean) {
        this.bean = bean;
    }

    /** Starts the thread. {@code bean} registers the MXBean, and returns what unregisters it. */
    public static LedgerPublisher start(Callable<AutoCloseable> bean) {
        LedgerPublisher publisher = new LedgerPublisher(bean);
        publisher.thread.start();
        return publisher;
    }

    public void stop() {
        stopped.countDown();
        Threads.join(thread, Deadline.after(STOP_PATIENCE));
    }

    private void run() {
        List<AutoCloseable> published = new ArrayList<>();
        try {
            if (stopped.await(DELAY.toNanos(), TimeUnit.NANOSECONDS)) {
                return;
            }
            attempt(() -> published.add(Recorder.publishSites()));
            if (Recorder.hasModule("java.management")) {
                attempt(() -> published.add(bean.call()));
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
        } catch (Exception | VirtualMachineError | LinkageError e) {
            Log.warning("cannot publish or withdraw the ledger of pinned memory", e);
        }
    }
}

package io.verbs4j.internal.process;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.base.Threads;
import io.verbs4j.internal.ledger.Recorder;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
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
    private final Thread thread = Threads.repeating(this::publishUntilStopped, "verbs4j-monitor");
    private final Queue<Callable<AutoCloseable>> unpublished = new ArrayDeque<>();
    private final Queue<AutoCloseable> published = new ArrayDeque<>();

    private LedgerPublisher(Callable<AutoCloseable> bean) {
        unpublished.add(Recorder::publishSites);
        unpublished.add(() -> Recorder.hasModule("java.management") ? bean.call() : () -> {});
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

    /** After a shortage of memory it goes on where it was, following another delay. */
    private boolean publishUntilStopped() {
        try {
            if (!stopped.await(DELAY.toNanos(), TimeUnit.NANOSECONDS)) {
                drain(unpublished, this::publish);
                stopped.await();
            }
        } catch (InterruptedException e) {
            // A container that interrupts its threads wants them gone.
            stopped.countDown();
        }
        drain(published, AutoCloseable::close);
        return false;
    }

    private void publish(Callable<AutoCloseable> publication) throws Exception {
        // A class of JMX that fails to start stays unusable, for the application too.
        Headroom.requireHeap();
        published.add(publication.call());
    }

    private interface Action<T> {
        void apply(T item) throws Exception;
    }

    private static <T> void drain(Queue<T> items, Action<T> action) {
        while (!items.isEmpty()) {
            try {
                action.apply(items.element());
            } catch (OutOfMemoryError shortage) {
                throw shortage;
            } catch (Exception | Error e) {
                Log.warning("cannot publish or withdraw the ledger of pinned memory", e);
            }
            items.remove();
        }
    }
}

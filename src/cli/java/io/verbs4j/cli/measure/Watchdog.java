package io.verbs4j.cli.measure;

import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Seconds;
import io.verbs4j.internal.base.Threads;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Watches one end's traffic from a thread of its own: it shows the progress, and raises the alarm when nothing has
 * completed within the timeout. It allocates nothing while all is well.
 */
public final class Watchdog implements AutoCloseable {
    private static final long TICK_MILLIS = 500;

    public final Alarm alarm = new Alarm();

    private final Duration timeout;
    private final Observer observer;
    private final Thread thread;
    private final AtomicLong steps = new AtomicLong();
    private volatile boolean running;
    private volatile Task task = new Task("", 0, 0, 0, 0);

    private record Task(String activity, long firstStep, long steps, long start, long nanos) {}

    public Watchdog(Duration timeout, Observer observer) {
        this.timeout = timeout;
        this.observer = observer;
        thread = Threads.daemon(this::watch, "verbs4j-cli-watchdog");
        thread.start();
    }

    /** Names the next rounds for the progress line, with their length as a duration or, if that is zero, in messages. */
    public void announce(String activity, long messages, Duration duration) {
        task = new Task(activity, steps.get(), messages, System.nanoTime(), duration.toNanos());
    }

    void setRunning(boolean running) {
        this.running = running;
    }

    /** Counts completed messages. Only the thread that moves the traffic calls it. */
    void advance(long messages) {
        steps.setOpaque(steps.getPlain() + messages);
    }

    private void watch() {
        long seen = 0;
        // Counts its own ticks, not elapsed time, so that a process which was suspended does not blame its peer.
        for (long stillMillis = 0; stillMillis < timeout.toMillis(); ) {
            try {
                Thread.sleep(TICK_MILLIS);
            } catch (InterruptedException closed) {
                return;
            }
            long now = steps.get();
            stillMillis = running && now == seen ? stillMillis + TICK_MILLIS : 0;
            seen = now;
            show(task, now);
        }
        alarm.raise(new CommandFailure("no message got through for " + Seconds.format(timeout)
                + "; check that the peer is running the same test and that the two GIDs reach each other."
                + " On UC and UD, one lost packet also ends a test"));
    }

    private void show(Task current, long step) {
        if (current.nanos > 0) {
            observer.progress(current.activity, (double) (System.nanoTime() - current.start) / current.nanos);
        } else if (current.steps > 0) {
            observer.progress(current.activity, (double) (step - current.firstStep) / current.steps);
        }
    }

    @Override
    public void close() {
        thread.interrupt();
    }
}

package io.verbs4j.testing;

import io.verbs4j.Checkpoint;
import io.verbs4j.PinnedMemory;
import java.util.List;

/**
 * Fails a test that leaves memory pinned, a pooled buffer lent or an object open. It works on any device and with any test
 * framework: put it first in a try-with-resources, or start it before each test and close it after. It sees the whole
 * process, so do not run such tests in parallel. Thread-safe.
 */
public final class LeakCheck implements AutoCloseable {
    /**
     * Code to check.
     *
     * @param <E> what it throws
     */
    @FunctionalInterface
    public interface Block<E extends Exception> {
        /** Runs the code. */
        void run() throws E;
    }

    private final Checkpoint start = PinnedMemory.checkpoint();

    private LeakCheck() {}

    /** Starts a check. What is open already does not count. */
    public static LeakCheck start() {
        return new LeakCheck();
    }

    /** Runs a block between a start and a close. If the block throws, a leak is added to that as suppressed. */
    public static <E extends Exception> void run(Block<E> block) throws E {
        LeakCheck check = start();
        try (check) {
            block.run();
        }
    }

    /**
     * Checks, and closes nothing.
     *
     * @throws AssertionError if something that was opened since the start is still open; it lists them
     */
    @Override
    public void close() {
        List<String> leaks = start.leftOpen();
        if (!leaks.isEmpty()) {
            throw new AssertionError("left open:\n  " + String.join("\n  ", leaks));
        }
    }
}

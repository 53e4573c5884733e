package io.verbs4j.testing;

import io.verbs4j.Checkpoint;
import io.verbs4j.PinnedMemory;
import java.util.List;

/**
 * Fails a test that leaves memory pinned, a pooled buffer lent or an object open. A region or pooled buffer also counts if
 * only the close of its pool, domain or device released it, since a service would grow until it stopped.
 *
 * <p>It works on any device and with any test framework: put it first in a try-with-resources, or start it before each
 * test and close it after. It sees the whole process, so do not run such tests in parallel. Thread-safe.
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
    private volatile boolean closeByParentAllowed;

    private LeakCheck() {}

    /** Starts a check. What is open already does not count. */
    public static LeakCheck start() {
        return new LeakCheck();
    }

    /** Says that the code under test relies on a parent's close to release its regions and pooled buffers. */
    public LeakCheck allowCloseByParent() {
        closeByParentAllowed = true;
        return this;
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
     * @throws AssertionError if something that was opened since the start is still open, or was closed only with its
     *     parent; it lists them
     */
    @Override
    public void close() {
        String leaks = section("left open", start.leftOpen());
        if (!closeByParentAllowed) {
            leaks += section(
                    "released only by the close of their pool, domain or device (close them, or call"
                            + " allowCloseByParent())",
                    start.closedByParent());
        }
        if (!leaks.isEmpty()) {
            throw new AssertionError(leaks.strip());
        }
    }

    private static String section(String title, List<String> entries) {
        return entries.isEmpty() ? "" : title + ":\n  " + String.join("\n  ", entries) + "\n";
    }
}

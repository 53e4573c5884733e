package io.verbs4j;

import java.util.List;

/**
 * {@link PinnedMemory} for JMX clients, under the name {@code io.verbs4j:type=PinnedMemory}. It appears a second after
 * the first device is opened, and goes with the last. Thread-safe. It may gain methods, so do not implement it.
 */
public interface PinnedMemoryMXBean {
    /** Returns the bytes pinned now. */
    long getPinnedBytes();

    /** Returns the most bytes that were pinned at once. */
    long getPeakPinnedBytes();

    /** Returns the budget, or -1 if there is none. */
    long getBudgetBytes();

    /** Returns the number of live regions. */
    int getRegionCount();

    /** Describes what each call site holds, largest first. */
    List<String> getSites();

    /** Describes each live region, oldest first. */
    List<String> listRegions();

    /** Returns {@link PinnedMemory#report()}. */
    String report();

    /** Returns the bytes that buffer pools have pinned. */
    long getPoolPinnedBytes();

    /** Returns the bytes that buffer pools have lent. */
    long getPoolLentBytes();

    /** Returns the number of buffers that pools have lent. */
    long getPoolLentBuffers();

    /** Says whether every pool records who takes its buffers, and not only those that were built to. */
    boolean isRecordingSites();

    /** Has every pool record who takes a buffer from now on, which costs a stack trace for each, or ends that. */
    void setRecordingSites(boolean on);

    /** Returns the call sites that hold regions, largest first, and then those that are known to hold pooled buffers. */
    List<Holder> listHolders();

    /**
     * What one line of the application holds. Each list has at most 32 entries.
     *
     * @param site the call, as a line of a stack trace shows it
     * @param pooled true for pooled buffers, whose bytes are part of their pool's regions
     * @param count the number of regions or buffers
     * @param bytes those of their pages or slots
     * @param ageMillis the age of the oldest
     * @param names those of the regions, or that of the pool
     * @param stack that of the oldest, from the call outwards
     * @param callers the share of each caller, if the stacks differ
     */
    record Holder(
            String site,
            boolean pooled,
            int count,
            long bytes,
            long ageMillis,
            List<String> names,
            List<String> stack,
            List<String> callers) {}
}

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
}

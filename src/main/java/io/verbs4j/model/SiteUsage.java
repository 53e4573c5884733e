package io.verbs4j.model;

import java.time.Duration;
import java.util.List;

/**
 * The regions or pooled buffers that one line of the application held at one moment. Thread-safe. It may gain methods, so
 * do not implement it.
 */
public interface SiteUsage {
    /** Returns the call, as a line of a stack trace shows it. */
    String site();

    /** Returns the number of regions or buffers. */
    int count();

    /** Returns the bytes of their pages, or of their slots. */
    long bytes();

    /** Returns the distinct names of the regions, or the name of the pool. */
    List<String> names();

    /** Returns the age of the oldest. */
    Duration age();

    /** Returns the stack of the oldest, from the library's caller outwards. */
    List<StackTraceElement> stack();

    /**
     * Splits the usage at the first frame where its stacks differ, largest first. That tells the callers of a helper
     * method apart. It is empty if all stacks are the same.
     */
    List<SiteUsage> callers();
}

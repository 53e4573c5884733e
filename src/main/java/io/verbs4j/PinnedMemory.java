package io.verbs4j;

/** The memory that this process has pinned through verbs4j. Thread-safe. */
public final class PinnedMemory {
    private PinnedMemory() {}

    /** Returns the bytes pinned now, counted as the kernel counts them: whole pages, and overlaps twice. */
    public static long pinnedBytes() {
        return Ledger.pinnedBytes();
    }
}

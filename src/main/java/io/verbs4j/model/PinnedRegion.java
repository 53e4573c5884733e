package io.verbs4j.model;

import java.time.Duration;
import java.util.List;
import java.util.Set;

/**
 * One registration, as the ledger has it. It neither keeps the region open nor gives access to it. Thread-safe. It may
 * gain methods, so do not implement it.
 */
public interface PinnedRegion {
    /** How the device reaches a region's memory. */
    enum Kind {
        /** Its pages are pinned, and charged to the process. */
        PINNED,
        /** The device fetches its pages when it needs them. */
        ON_DEMAND,
        /** It is a dma-buf, whose exporter accounts for it. */
        DMA_BUF
    }

    /** Returns how the device reaches the memory. */
    Kind kind();

    /** Returns the name given at registration. A pool's slabs have the pool's. */
    String name();

    /** Returns the name of the device. */
    String device();

    /** Returns the address of the first byte. */
    long address();

    /** Returns the bytes that were asked for. */
    long length();

    /** Returns the number of pages that the region pins: all that it touches, or none unless it is {@link Kind#PINNED}. */
    long pages();

    /** Returns the bytes of those pages, which is what the region is charged. */
    long pinnedBytes();

    /** Returns the rights. */
    Set<Access> access();

    /** Returns the time since the registration. */
    Duration age();

    /** Returns the name of the thread that registered it. */
    String thread();

    /** Returns the application's call that registered it. For a slab, that is the call which made the pool. */
    String site();

    /** Returns the stack from that call outwards. */
    List<StackTraceElement> stack();
}

package io.verbs4j;

import io.verbs4j.internal.ledger.Ledger;
import io.verbs4j.internal.ledger.Pin;
import io.verbs4j.internal.ledger.Reports;
import io.verbs4j.internal.ledger.Site;
import io.verbs4j.internal.process.LedgerPublisher;
import io.verbs4j.model.PinnedRegion;
import io.verbs4j.model.SiteUsage;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;

/**
 * The ledger of the memory that this process has pinned through verbs4j, on all devices. It counts as the kernel does:
 * whole pages, and overlaps twice. What a driver pins for its own queues is not in it. Thread-safe.
 */
public final class PinnedMemory {
    private PinnedMemory() {}

    @SuppressWarnings("Convert2MethodRef") // a method reference would load the bean's class, and JMX's, at once
    static LedgerPublisher startPublisher() {
        return LedgerPublisher.start(() -> LedgerBean.publish());
    }

    /** Returns the bytes pinned now. */
    public static long pinnedBytes() {
        return Ledger.pinnedBytes();
    }

    /** Returns the most bytes that were pinned at once, since the start or {@link #resetPeak()}. */
    public static long peakPinnedBytes() {
        return Ledger.peakBytes();
    }

    /** Lowers the peak to what is pinned now. */
    public static void resetPeak() {
        Ledger.resetPeak();
    }

    /** Returns the live regions that pin memory, oldest first. */
    public static List<PinnedRegion> regions() {
        return List.copyOf(Ledger.regions());
    }

    /** Returns the live on-demand and dma-buf regions, oldest first. No total counts them, nor does the budget. */
    public static List<PinnedRegion> unpinnedRegions() {
        return List.copyOf(Ledger.unpinnedRegions());
    }

    /** Returns the pinned regions grouped by the call that registered them, largest first. */
    public static List<SiteUsage> sites() {
        return List.copyOf(Site.of(Ledger.regions()));
    }

    /** Describes the totals, the largest call sites and the pools, for a person to read. */
    public static String report() {
        List<Pin> regions = Ledger.regions();
        StringBuilder text = new StringBuilder(Reports.total(regions));
        text.append("; the peak is ").append(peakPinnedBytes());
        budget().ifPresent(bytes -> text.append(", and the budget ").append(bytes));
        text.append(Reports.sites(Site.of(regions)));
        text.append(Reports.unpinned(Ledger.unpinnedRegions()));
        BufferPool.allOpen().forEach(pool -> text.append('\n').append(pool.report()));
        return text.toString();
    }

    /** Returns the budget, which starts as the system property {@code verbs4j.pinBudget}. */
    public static OptionalLong budget() {
        long bytes = Ledger.budget();
        return bytes == Long.MAX_VALUE ? OptionalLong.empty() : OptionalLong.of(bytes);
    }

    /** Refuses registrations that would pin more than this in all, with {@code PIN_LIMIT}. What is pinned stays so. */
    public static void setBudget(long bytes) {
        if (bytes < 0) {
            throw new IllegalArgumentException("the budget must not be negative: " + bytes);
        }
        Ledger.setBudget(bytes);
    }

    /** Removes the budget. */
    public static void clearBudget() {
        Ledger.setBudget(Long.MAX_VALUE);
    }

    /** Notes what is open now, so that what is opened later and left open can be found. */
    public static Checkpoint checkpoint() {
        return new Checkpoint();
    }

    /**
     * Does what the exit hook does: lets go of every open device, and reports on {@code System.err} what was open. It is
     * for the last step of an application's own hook, with {@code -Dverbs4j.exitHook=false}. Threads that still post or
     * poll find their queues closed, and buffers stay readable. An interrupt ends the wait, and stays set.
     *
     * @return whether everything was released in time
     */
    public static boolean releaseAll(Duration timeout) {
        return OpenDevices.releaseAll(timeout);
    }
}

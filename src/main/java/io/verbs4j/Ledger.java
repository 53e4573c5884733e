package io.verbs4j;

import io.verbs4j.internal.os.Pages;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Every registration of this process, counted as the kernel counts: whole pages, and overlaps twice. Its lock is a leaf,
 * so a report never waits for a device.
 */
final class Ledger {
    private static final String BUDGET_PROPERTY = "verbs4j.pinBudget";
    private static final long UNREAD = -1;

    private static final Set<MemoryRegion> REGIONS = new LinkedHashSet<>();
    private static final Set<BufferPool> POOLS = new LinkedHashSet<>();
    private static long pinnedBytes;
    private static long peakBytes;
    private static long budget = UNREAD;

    /** Registrations under way, which count against the budget so that two devices cannot pass it together. */
    private static long reservedBytes;

    private Ledger() {}

    /** Runs a registration if the budget allows, and enters its region. */
    static MemoryRegion pin(PinnedRegion entry, Supplier<MemoryRegion> registration) {
        if (!reserve(entry.pinnedBytes())) {
            throw refusal(
                    entry,
                    "it would exceed the budget",
                    "The budget is " + budget() + " bytes. Close regions, or raise it with -D" + BUDGET_PROPERTY
                            + " or PinnedMemory.setBudget");
        }
        MemoryRegion region;
        try {
            region = registration.get();
        } catch (RuntimeException | Error e) {
            cancel(entry.pinnedBytes());
            if (e instanceof RdmaException refused && refused.reason() == Reason.PIN_LIMIT) {
                throw refusal(entry, refused.getMessage(), Pages.system().describePinLimit());
            }
            throw e;
        }
        long total = enter(region);
        if (Monitor.hasFlightRecorder()) {
            FlightEvents.pinned(entry, total);
        }
        return region;
    }

    private static synchronized boolean reserve(long bytes) {
        if (bytes > budget() - pinnedBytes - reservedBytes) {
            return false;
        }
        reservedBytes += bytes;
        return true;
    }

    private static synchronized void cancel(long bytes) {
        reservedBytes -= bytes;
    }

    private static synchronized long enter(MemoryRegion region) {
        REGIONS.add(region);
        reservedBytes -= region.pinnedBytes();
        pinnedBytes += region.pinnedBytes();
        peakBytes = Math.max(peakBytes, pinnedBytes);
        return pinnedBytes;
    }

    private static RdmaException refusal(PinnedRegion asked, String cause, String limit) {
        List<PinnedRegion> regions = regions();
        return new RdmaException(
                Reason.PIN_LIMIT,
                "cannot pin " + asked.pinnedBytes() + " bytes for \"" + asked.name() + "\" on " + asked.device() + ": "
                        + cause + ". verbs4j has " + Reports.total(regions)
                        + Reports.largestHolders(SiteUsage.of(regions)) + ". " + limit);
    }

    static void unpinned(MemoryRegion region) {
        long total;
        synchronized (Ledger.class) {
            if (!REGIONS.remove(region)) {
                return;
            }
            pinnedBytes -= region.pinnedBytes();
            total = pinnedBytes;
        }
        if (Monitor.hasFlightRecorder()) {
            FlightEvents.unpinned(region.entry, total);
        }
    }

    /** Closing a device unpins the regions that it refused to deregister. */
    static void deviceClosed(Context context) {
        List<MemoryRegion> left;
        synchronized (Ledger.class) {
            left = REGIONS.stream().filter(region -> region.context == context).toList();
        }
        left.forEach(Ledger::unpinned);
    }

    static synchronized void add(BufferPool pool) {
        POOLS.add(pool);
    }

    static synchronized void remove(BufferPool pool) {
        POOLS.remove(pool);
    }

    static synchronized List<BufferPool> pools() {
        return List.copyOf(POOLS);
    }

    static synchronized List<PinnedRegion> regions() {
        return REGIONS.stream().map(region -> region.entry).toList();
    }

    static synchronized int regionCount() {
        return REGIONS.size();
    }

    static synchronized long pinnedBytes() {
        return pinnedBytes;
    }

    static synchronized long peakBytes() {
        return peakBytes;
    }

    static synchronized void resetPeak() {
        peakBytes = pinnedBytes;
    }

    /** The property is read here and not in an initialiser, so that a bad value gives a plain error each time. */
    static synchronized long budget() {
        if (budget == UNREAD) {
            String text = System.getProperty(BUDGET_PROPERTY);
            budget = text == null ? Long.MAX_VALUE : parseBudget(text);
        }
        return budget;
    }

    static synchronized void setBudget(long bytes) {
        budget = bytes;
    }

    private static long parseBudget(String text) {
        Matcher size = Pattern.compile("(?i)(\\d{1,18})(?:([kmgt])(?:ib)?)?").matcher(text.strip());
        if (!size.matches()) {
            throw new IllegalArgumentException(
                    "-D" + BUDGET_PROPERTY + " must be a size such as 65536, 64K, 512M or 2G, not \"" + text + "\"");
        }
        String unit = size.group(2);
        int shift = unit == null ? 0 : 10 * (1 + "kmgt".indexOf(Character.toLowerCase(unit.charAt(0))));
        return Math.min(Long.parseLong(size.group(1)), Long.MAX_VALUE >> shift) << shift;
    }
}

package io.verbs4j;

import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Supplier;

/** Every registration of this process, counted as the kernel counts: whole pages, and overlaps twice. */
final class Ledger {
    private static final Set<MemoryRegion> REGIONS = new LinkedHashSet<>();
    private static long pinnedBytes;

    private Ledger() {}

    /** Runs a registration, and enters its region. */
    static MemoryRegion pin(long charge, Supplier<MemoryRegion> registration) {
        MemoryRegion region = registration.get();
        synchronized (Ledger.class) {
            REGIONS.add(region);
            pinnedBytes += charge;
        }
        return region;
    }

    static synchronized void unpinned(MemoryRegion region) {
        if (REGIONS.remove(region)) {
            pinnedBytes -= region.pinnedBytes();
        }
    }

    /** Closing a device unpins the regions that it refused to deregister. */
    static synchronized void deviceClosed(Context context) {
        REGIONS.stream().filter(region -> region.context == context).toList().forEach(Ledger::unpinned);
    }

    static synchronized long pinnedBytes() {
        return pinnedBytes;
    }
}

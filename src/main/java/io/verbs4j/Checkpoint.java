package io.verbs4j;

import io.verbs4j.internal.ledger.Pin;
import io.verbs4j.internal.ledger.Reports;
import io.verbs4j.internal.ledger.Site;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What was open in this process at one moment, from {@link PinnedMemory#checkpoint()}. It keeps nothing open, and needs no
 * close. Thread-safe.
 */
public final class Checkpoint {
    private final Set<Resource> open = new HashSet<>(openNow());
    private final Map<BufferPool, Long> lent = new HashMap<>();

    Checkpoint() {
        BufferPool.allOpen().forEach(pool -> lent.put(pool, pool.lentBuffers()));
    }

    /**
     * Describes, for a person to read, what any thread has opened since and not closed: objects, regions by call site, and
     * pools that have more buffers lent than they had. Slabs that a pool has added are not listed.
     */
    public List<String> leftOpen() {
        List<String> found = new ArrayList<>();
        List<Pin> regions = new ArrayList<>();
        for (Resource resource : openNow()) {
            if (open.contains(resource)) {
                continue;
            }
            if (!(resource instanceof MemoryRegion region)) {
                found.add(resource.toString());
            } else if (!region.slab) {
                regions.add(region.entry);
            }
        }
        Site.of(regions).forEach(site -> found.add(Reports.site(site)));
        for (BufferPool pool : BufferPool.allOpen()) {
            long more = pool.lentBuffers() - lent.getOrDefault(pool, 0L);
            if (more > 0) {
                found.add(Reports.count(more, "more buffer") + " from " + pool.report());
            }
        }
        return List.copyOf(found);
    }

    private static List<Resource> openNow() {
        List<Resource> all = new ArrayList<>();
        for (Device device : OpenDevices.snapshot()) {
            device.context.locked(() -> all.addAll(device.family()));
        }
        return all;
    }
}

package io.verbs4j;

import io.verbs4j.internal.base.Reclaimer;
import io.verbs4j.internal.ledger.Pin;
import io.verbs4j.internal.ledger.Reports;
import io.verbs4j.internal.ledger.Site;
import io.verbs4j.internal.pool.SlotStack;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;

/**
 * What was open in this process at one moment, from {@link PinnedMemory#checkpoint()}. It keeps nothing open, and needs no
 * close. Thread-safe.
 */
public final class Checkpoint {
    /** The checkpoints that can still be asked. It is also the lock for what they are told. */
    private static final Set<Checkpoint> REACHABLE = Collections.newSetFromMap(new WeakHashMap<>());

    private final Set<Resource> open = new HashSet<>(openNow());
    private final Map<SlotStack<RegisteredBuffer>, int[]> loans = new HashMap<>();
    private final Set<MemoryRegion> sweptRegions = new LinkedHashSet<>();
    private final Map<BufferPool, List<SlotStack<RegisteredBuffer>>> sweptPools = new LinkedHashMap<>();

    Checkpoint() {
        for (BufferPool pool : BufferPool.allOpen()) {
            pool.stacks().forEach(stack -> loans.put(stack, stack.snapshot()));
        }
        synchronized (REACHABLE) {
            REACHABLE.add(this);
        }
    }

    /** Tells every checkpoint of a region that the close of its domain or device has taken along. */
    static void closedByParent(MemoryRegion region) {
        synchronized (REACHABLE) {
            for (Checkpoint checkpoint : REACHABLE) {
                if (!checkpoint.open.contains(region)) {
                    checkpoint.sweptRegions.add(region);
                }
            }
        }
    }

    /** Tells every checkpoint of a pool that was closed while some of its buffers were open. */
    static void closedByParent(BufferPool pool, List<SlotStack<RegisteredBuffer>> stacks) {
        synchronized (REACHABLE) {
            for (Checkpoint checkpoint : REACHABLE) {
                checkpoint.sweptPools.putIfAbsent(pool, stacks);
            }
        }
    }

    /**
     * Describes, for a person to read, what any thread has opened since and not closed: objects, regions by call site, and
     * pooled buffers. Slabs that a pool has added are not listed.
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
            } else if (!region.internal) {
                regions.add(region.entry);
            }
        }
        Site.of(regions).forEach(site -> found.add(Reports.site(site)));
        BufferPool.allOpen().forEach(pool -> describeLoans(pool, pool.stacks(), found));
        return List.copyOf(found);
    }

    /**
     * Describes the regions and pooled buffers that were opened since and never closed themselves, but went with their
     * pool, domain or device. A service that does so for each request grows for as long as it runs.
     */
    public List<String> closedByParent() {
        List<Pin> regions;
        Map<BufferPool, List<SlotStack<RegisteredBuffer>>> pools;
        synchronized (REACHABLE) {
            regions = sweptRegions.stream()
                    .filter(region -> !region.closedItself)
                    .map(region -> region.entry)
                    .toList();
            pools = new LinkedHashMap<>(sweptPools);
        }
        List<String> found = new ArrayList<>();
        Site.of(regions).forEach(site -> found.add(Reports.site(site)));
        pools.forEach((pool, stacks) -> describeLoans(pool, stacks, found));
        return List.copyOf(found);
    }

    private void describeLoans(BufferPool pool, List<SlotStack<RegisteredBuffer>> stacks, List<String> found) {
        // A buffer whose callback was dropped is no leak if the collector gives it back.
        if (pool.awaitsCollector() && stacks.stream().anyMatch(stack -> openSince(stack) > 0)) {
            Reclaimer.collect();
        }
        long count = stacks.stream().mapToLong(this::openSince).sum();
        if (count > 0) {
            long bytes = stacks.stream()
                    .mapToLong(stack -> openSince(stack) * stack.slotSize())
                    .sum();
            List<Site> sites =
                    Site.ofBuffers(stacks.stream().flatMap(stack -> stack.holders(stack.openSince(loans.get(stack)))));
            found.add(Reports.count(count, "more buffer") + " in " + bytes + " bytes from " + pool
                    + (sites.isEmpty() ? "; build it with recordSites() to see who took them" : Reports.sites(sites)));
        }
    }

    private long openSince(SlotStack<RegisteredBuffer> stack) {
        return stack.openSince(loans.get(stack)).count();
    }

    private static List<Resource> openNow() {
        List<Resource> all = new ArrayList<>();
        for (Device device : OpenDevices.snapshot()) {
            device.context.locked(() -> all.addAll(device.family()));
        }
        return all;
    }
}

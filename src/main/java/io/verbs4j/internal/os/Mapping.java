package io.verbs4j.internal.os;

import io.verbs4j.internal.base.Reclaimer;
import io.verbs4j.model.RdmaException;
import java.io.File;
import java.lang.ref.Cleaner;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Pages that the library has mapped. They are unmapped once: by the close, or by the collector if a view may still exist.
 * The collector knows nothing of address space, so this class asks for a collection when much of it is waiting.
 * Thread-safe.
 */
final class Mapping {
    /** The address space that may come to wait between two collections. It holds no pages. */
    private static final long MOST_WAITING =
            Math.max(512L << 20, Runtime.getRuntime().maxMemory() / 8);

    /** What a waiting mapping counts as at least, so that many small ones stay far below {@code vm.max_map_count}. */
    private static final long LEAST_WEIGHT = MOST_WAITING / 8192;

    private static final AtomicLong WAITING = new AtomicLong();

    /** What was still waiting after the last collection, and so has views that are in use. */
    private static volatile long survivors;

    private final Pages pages = Pages.system();
    private final List<Cleaner.Cleanable> watches = new ArrayList<>(1);
    private final long guard;
    private final long total;
    private long base;
    private int reachableWindows;
    private boolean ofFile;
    private long weight;

    private Mapping(long size, boolean guarded) {
        guard = guarded ? pages.pageSize() : 0;
        total = pages.charge(0, size) + 2 * guard;
    }

    static Mapping map(long size, boolean guarded) {
        long waiting = WAITING.get();
        if (waiting < survivors) {
            survivors = waiting;
        } else if (waiting - survivors > MOST_WAITING) {
            collect();
        }
        Mapping mapping = new Mapping(size, guarded);
        try {
            mapping.mapPages();
        } catch (RdmaException shortage) {
            if (waiting == 0) {
                throw shortage;
            }
            collect();
            mapping.mapPages();
        }
        return mapping;
    }

    /** Maps a range of a file, from an offset that is a multiple of {@link FilePages#ALIGNMENT}. */
    static Mapping map(File file, long offset, long size, boolean writable) {
        Mapping mapping = new Mapping(size, false);
        synchronized (mapping) {
            mapping.ofFile = true;
            mapping.base = FilePages.map(file, offset, size, writable);
        }
        return mapping;
    }

    private static void collect() {
        Reclaimer.collect();
        survivors = WAITING.get();
    }

    private synchronized void mapPages() {
        base = pages.map(total);
        try {
            if (guard > 0) {
                pages.forbid(base, guard);
                pages.forbid(base + total - guard, guard);
            }
        } catch (RuntimeException | Error e) {
            unmapPages();
            throw e;
        }
    }

    synchronized long address() {
        return base + guard;
    }

    /** Call it before any other thread knows the windows. */
    void unmapWhenUnreachable(Object[] windows) {
        synchronized (this) {
            reachableWindows = windows.length;
        }
        for (Object window : windows) {
            watches.add(Reclaimer.watch(window, this::windowGone));
        }
    }

    private synchronized void windowGone() {
        if (reachableWindows == 1) {
            unmapPages();
        }
        reachableWindows--;
    }

    /** Gives the pages back, and keeps the range accessible until the windows are unreachable. */
    synchronized void dropPages() {
        if (base != 0 && weight == 0) {
            // Dropping may write zeros, which must not reach a file.
            if (!ofFile) {
                pages.drop(base + guard, total - 2 * guard);
            }
            long counted = Math.max(total, LEAST_WEIGHT);
            WAITING.addAndGet(counted);
            weight = counted;
        }
    }

    /** Unmaps now. Nothing may touch the range afterwards. */
    void unmap() {
        unmapPages();
        for (int i = 0; i < watches.size(); i++) {
            watches.get(i).clean();
        }
    }

    private synchronized void unmapPages() {
        long mapped = base;
        if (mapped != 0) {
            // Forgotten first: if an error strikes here, a second munmap could hit somebody else's pages.
            base = 0;
            if (ofFile) {
                FilePages.unmap(mapped, total);
            } else {
                pages.unmap(mapped, total);
            }
            WAITING.addAndGet(-weight);
        }
    }
}

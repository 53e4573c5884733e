package io.verbs4j;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A pool's slots of one size. Lending takes no lock; everything that changes the slabs runs under the device's. */
final class SizeClass {
    static final int LARGEST = 1 << 30;
    static final int COUNT = indexOf(LARGEST) + 1;

    /** Sizes go up by a cache line as far as 512 bytes, and from there in four steps to each doubling. */
    private static final int LINE_SHIFT = 6;

    private static final int STEPS_SHIFT = 2;

    /** A power of two. With at least two shelves, the largest slab's slots can be numbered in 16 bits. */
    private static final int STRIPES =
            Math.min(32, 2 * Integer.highestOneBit(Runtime.getRuntime().availableProcessors()));

    final int slotSize;

    /** For each group of threads, the shelf that served it last. It is only a hint, so races do no harm. */
    private final int[] cursors = IntStream.range(0, STRIPES).toArray();

    private final List<List<Shelf>> slabs = new ArrayList<>();
    private volatile Shelf[] shelves = {};

    SizeClass(int index) {
        int doublings = Math.max(0, (index >> STEPS_SHIFT) - 1);
        slotSize = (index - (doublings << STEPS_SHIFT) + 1) << (doublings + LINE_SHIFT);
    }

    static int indexOf(int size) {
        int lines = Math.max(0, size - 1) >> LINE_SHIFT;
        int doublings = Math.max(0, Integer.SIZE - 1 - STEPS_SHIFT - Integer.numberOfLeadingZeros(lines));
        return (doublings << STEPS_SHIFT) + (lines >> doublings);
    }

    private static int stripe() {
        return (int) Thread.currentThread().getId() & (STRIPES - 1);
    }

    /** Returns null if it saw no free slot. */
    @Nullable
    RegisteredBuffer lend(long length) {
        int stripe = stripe();
        Shelf[] all = shelves;
        int cursor = cursors[stripe];
        RegisteredBuffer buffer = cursor < all.length ? all[cursor].lend(length) : null;
        return buffer != null ? buffer : search(all, stripe, length);
    }

    private @Nullable RegisteredBuffer search(Shelf[] all, int stripe, long length) {
        int at = cursors[stripe];
        for (int left = all.length; left > 0; left--) {
            at = at + 1 < all.length ? at + 1 : 0;
            while (all[at].hasFree()) {
                RegisteredBuffer buffer = all[at].lend(length);
                if (buffer != null) {
                    cursors[stripe] = at;
                    return buffer;
                }
            }
        }
        return null;
    }

    /** Returns null only if every slot was lent at one moment: a search can miss a free slot only if others borrow. */
    @Nullable
    RegisteredBuffer lendUnlessFull(long length) {
        while (true) {
            long before = loans();
            RegisteredBuffer buffer = lend(length);
            if (buffer != null || loans() == before) {
                return buffer;
            }
        }
    }

    private long loans() {
        long sum = 0;
        for (Shelf shelf : shelves) {
            sum += shelf.loans();
        }
        return sum;
    }

    Stream<Shelf> shelves() {
        return Arrays.stream(shelves);
    }

    long slabBytes() {
        return slabs.stream().mapToLong(slab -> slab.get(0).slab.length()).sum();
    }

    /** Adds a slab, and lends from it before any other thread can. */
    @Nullable
    RegisteredBuffer add(MemoryRegion slab, boolean recordSites, long length) {
        int slots = (int) (slab.length() / slotSize);
        int count = Math.min(STRIPES, slots);
        List<Shelf> parts = new ArrayList<>();
        for (int part = 0; part < count; part++) {
            int first = slots * part / count;
            int end = slots * (part + 1) / count;
            parts.add(new Shelf(slab, (long) first * slotSize, slotSize, end - first, recordSites));
        }
        RegisteredBuffer buffer = parts.get(0).lend(length);
        cursors[stripe()] = shelves.length;
        slabs.add(parts);
        publish();
        return buffer;
    }

    /** Takes out the newest slab of which nothing is lent, and returns it, or null. */
    @Nullable
    MemoryRegion removeIdleSlab() {
        for (int at = slabs.size() - 1; at >= 0; at--) {
            if (withdraw(slabs.get(at))) {
                MemoryRegion slab = slabs.remove(at).get(0).slab;
                publish();
                return slab;
            }
        }
        return null;
    }

    private static boolean withdraw(List<Shelf> slab) {
        for (int done = 0; done < slab.size(); done++) {
            if (!slab.get(done).withdraw()) {
                slab.subList(0, done).forEach(Shelf::restore);
                return false;
            }
        }
        return true;
    }

    void clear() {
        slabs.clear();
        publish();
    }

    private void publish() {
        shelves = slabs.stream().flatMap(List::stream).toArray(Shelf[]::new);
    }
}

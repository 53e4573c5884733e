package io.verbs4j.internal.pool;

import io.verbs4j.internal.ledger.Origin;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A pool's slots of one size. Lending takes no lock; everything that changes the slabs runs under the allocator's. */
final class SizeClass<B> {
    static final int LARGEST = 1 << 30;
    static final int COUNT = indexOf(LARGEST) + 1;

    /** Sizes go up by a cache line as far as 512 bytes, and from there in four steps to each doubling. */
    private static final int LINE_SHIFT = 6;

    private static final int STEPS_SHIFT = 2;

    /** A power of two. With at least two stacks, the largest slab's slots can be numbered in 16 bits. */
    private static final int STRIPES =
            Math.min(32, 2 * Integer.highestOneBit(Runtime.getRuntime().availableProcessors()));

    final int slotSize;

    /** For each group of threads, the stack that served it last. It is only a hint, so races do no harm. */
    private final int[] cursors = IntStream.range(0, STRIPES).toArray();

    /** The stacks of each slab lie side by side, oldest slab first. A change replaces the array in one store. */
    private volatile SlotStack<B>[] stacks = newArray(0);

    private final SlotStack<B>[] none = stacks;

    long slabBytes;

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

    @SuppressWarnings("unchecked") // an array of a generic type
    private static <B> SlotStack<B>[] newArray(int length) {
        return (SlotStack<B>[]) new SlotStack<?>[length];
    }

    /** Returns null if it saw no free slot. */
    @Nullable
    B lend(long length, @Nullable Origin borrower) {
        int stripe = stripe();
        SlotStack<B>[] all = stacks;
        int cursor = cursors[stripe];
        B buffer = cursor < all.length ? all[cursor].lend(length, borrower) : null;
        return buffer != null ? buffer : search(all, stripe, length, borrower);
    }

    private @Nullable B search(SlotStack<B>[] all, int stripe, long length, @Nullable Origin borrower) {
        int at = cursors[stripe];
        for (int left = all.length; left > 0; left--) {
            at = at + 1 < all.length ? at + 1 : 0;
            while (all[at].hasFree()) {
                B buffer = all[at].lend(length, borrower);
                if (buffer != null) {
                    cursors[stripe] = at;
                    return buffer;
                }
            }
        }
        return null;
    }

    /** Returns null only if every slot was taken at one moment: a search can miss a free slot only if others borrow. */
    @Nullable
    B lendUnlessFull(long length, @Nullable Origin borrower) {
        while (true) {
            long before = loans();
            B buffer = lend(length, borrower);
            if (buffer != null || loans() == before) {
                return buffer;
            }
        }
    }

    private long loans() {
        long sum = 0;
        for (SlotStack<B> stack : stacks) {
            sum += stack.loans();
        }
        return sum;
    }

    SlotStack<B>[] stacks() {
        return stacks;
    }

    /** Adds a slab, and lends from it before any other thread can. If it throws, the slab has not been added. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // under the allocator's lock
    @Nullable
    B add(SlabAllocator<B> allocator, Slab<B> slab, long length, @Nullable Origin borrower) {
        int slots = (int) (slab.length() / slotSize);
        int count = Math.min(STRIPES, slots);
        SlotStack<B>[] old = stacks;
        SlotStack<B>[] all = Arrays.copyOf(old, old.length + count);
        List<SlotStack<B>> parts = new ArrayList<>();
        for (int part = 0; part < count; part++) {
            int first = slots * part / count;
            int end = slots * (part + 1) / count;
            all[old.length + part] = new SlotStack<>(allocator, slab, (long) first * slotSize, slotSize, end - first);
            parts.add(all[old.length + part]);
        }
        slab.divided(parts);
        long bytes = allocator.wholePages(slab.length());
        cursors[stripe()] = old.length;
        B buffer = all[old.length].lend(length, borrower);
        stacks = all;
        slabBytes += bytes;
        allocator.slabBytes += bytes;
        return buffer;
    }

    /** Closes the newest slab of which every slot is free. Returns false if there is none. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // under the allocator's lock
    boolean closeIdleSlab(SlabAllocator<B> allocator) {
        SlotStack<B>[] all = stacks;
        int first;
        for (int end = all.length; end > 0; end = first) {
            Slab<B> slab = all[end - 1].slab;
            boolean idle = true;
            for (first = end; first > 0 && all[first - 1].slab == slab; first--) {
                idle &= all[first - 1].taken() == 0;
            }
            if (!idle) {
                continue;
            }
            // All that can fail for lack of heap comes before the first change.
            SlotStack<B>[] rest = Arrays.copyOf(all, all.length - (end - first));
            System.arraycopy(all, end, rest, first, all.length - end);
            long bytes = allocator.wholePages(slab.length());
            if (withdraw(all, first, end)) {
                stacks = rest;
                slabBytes -= bytes;
                allocator.slabBytes -= bytes;
                slab.close();
                return true;
            }
        }
        return false;
    }

    private static boolean withdraw(SlotStack<?>[] all, int first, int end) {
        for (int at = first; at < end; at++) {
            if (!all[at].withdraw()) {
                for (int undone = first; undone < at; undone++) {
                    all[undone].restore();
                }
                return false;
            }
        }
        return true;
    }

    void clear() {
        stacks = none;
    }
}

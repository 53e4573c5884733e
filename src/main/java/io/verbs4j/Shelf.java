package io.verbs4j;

import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * A run of equal slots in one slab, with a lock-free stack of the free ones. Lending and taking back cost one
 * compare-and-set each. A slab has several shelves, so that threads spread out without a cache that could hide memory.
 */
final class Shelf implements RegisteredBuffer.Lender {
    /** The head holds the top slot's number plus one, the count of lent slots, and the count of all loans so far. */
    private static final long TOP = 0xffff;

    private static final int LENT_SHIFT = 16;
    private static final int LOANS_SHIFT = 32;
    private static final long ONE_LENT = 1L << LENT_SHIFT;
    private static final long ONE_LOAN = 1L << LOANS_SHIFT;

    /** The head sits in the middle of its array, alone on a cache line. */
    private static final int HEAD = 7;

    final MemoryRegion slab;
    final int slotSize;
    final @Nullable SlotRecords records;

    private final long start;
    private final AtomicLongArray head = new AtomicLongArray(2 * HEAD + 1);
    private final char[] below;
    private long withdrawnTop;

    Shelf(MemoryRegion slab, long start, int slotSize, int slots, boolean recordSites) {
        this.slab = slab;
        this.start = start;
        this.slotSize = slotSize;
        records = recordSites ? new SlotRecords(slab, start, slotSize, slots) : null;
        below = new char[slots];
        for (int slot = 0; slot < slots - 1; slot++) {
            below[slot] = (char) (slot + 2);
        }
        head.set(HEAD, 1);
    }

    /** Makes one attempt. Null means that the shelf is empty, or that another thread is using it. */
    @Nullable
    RegisteredBuffer lend(long length) {
        long seen = head.get(HEAD);
        int slot = (int) (seen & TOP) - 1;
        if (slot < 0 || !head.compareAndSet(HEAD, seen, ((seen & ~TOP) + ONE_LOAN + ONE_LENT) | below[slot])) {
            return null;
        }
        if (records != null) {
            record(records, slot);
        }
        return new RegisteredBuffer(slab, start + (long) slot * slotSize, length, this, (char) slot);
    }

    private void record(SlotRecords into, int slot) {
        try {
            into.lent(slot);
        } catch (RuntimeException e) {
            push(slot);
            throw e;
        }
    }

    @Override
    public void takeBack(RegisteredBuffer buffer) {
        if (records != null) {
            records.returned(buffer);
        }
        push(buffer.slot);
    }

    private void push(int slot) {
        long seen;
        do {
            seen = head.get(HEAD);
            below[slot] = (char) (seen & TOP);
        } while (!head.compareAndSet(HEAD, seen, ((seen & ~TOP) - ONE_LENT) | (slot + 1)));
    }

    boolean hasFree() {
        return (head.get(HEAD) & TOP) != 0;
    }

    int lent() {
        return (char) (head.get(HEAD) >>> LENT_SHIFT);
    }

    /** Returns a number that changes with each loan. */
    long loans() {
        return head.get(HEAD) >>> LOANS_SHIFT;
    }

    /** Stops lending, if nothing is lent. The caller holds the device's lock. */
    boolean withdraw() {
        long seen = head.get(HEAD);
        withdrawnTop = seen & TOP;
        return (char) (seen >>> LENT_SHIFT) == 0 && head.compareAndSet(HEAD, seen, seen & ~TOP);
    }

    /** Undoes a successful {@link #withdraw}. */
    void restore() {
        head.set(HEAD, head.get(HEAD) | withdrawnTop);
    }
}

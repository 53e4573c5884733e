package io.verbs4j.internal.pool;

import io.verbs4j.internal.ledger.Origin;
import io.verbs4j.internal.ledger.Site;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A run of equal slots in one slab, with a lock-free stack of the free ones. Lending and taking back cost one
 * compare-and-set each. A slab has several stacks, so that threads spread out without a cache that could hide memory.
 *
 * @param <B> the type of the buffers that are lent
 */
public final class SlotStack<B> {
    /** The head holds the top slot's number plus one, the count of taken slots, and the count of all loans so far. */
    private static final long TOP = 0xffff;

    private static final int TAKEN_SHIFT = 16;
    private static final int LOANS_SHIFT = 32;
    private static final long ONE_TAKEN = 1L << TAKEN_SHIFT;
    private static final long ONE_LOAN = 1L << LOANS_SHIFT;

    /** The head sits in the middle of its array, alone on a cache line. */
    private static final int HEAD = 7;

    /** How many loans count as shared between threads, after one was seen to be. */
    private static final int SHARED_LOANS = 1 << 16;

    final Slab<B> slab;
    final SlabAllocator<B> allocator;

    /** The taken slots whose buffers are closed and in no request, but which a view, a key or a window can reach. */
    final AtomicInteger lingering = new AtomicInteger();

    private final int slotSize;
    private final long start;
    private volatile @Nullable SlotRecords records;
    private final AtomicLongArray head = new AtomicLongArray(2 * HEAD + 1);
    private final char[] below;

    /** For each slot, a number that is new with each loan, and odd until the loan's buffer is closed. */
    private final int[] serials;

    /** Only a hint, so races do no harm. */
    private int sharedLoansLeft;

    private long withdrawnTop;

    SlotStack(SlabAllocator<B> allocator, Slab<B> slab, long start, int slotSize, int slots) {
        this.allocator = allocator;
        this.slab = slab;
        this.start = start;
        this.slotSize = slotSize;
        records = allocator.recordsSites ? new SlotRecords(slab, start, slotSize, slots) : null;
        serials = new int[slots];
        below = new char[slots];
        for (int slot = 0; slot < slots - 1; slot++) {
            below[slot] = (char) (slot + 2);
        }
        head.set(HEAD, 1);
    }

    /** Makes one attempt. Null means that the stack is empty, or that another thread is using it. */
    @Nullable
    B lend(long length, @Nullable Origin borrower) {
        long seen = head.get(HEAD);
        int slot = (int) (seen & TOP) - 1;
        if (slot < 0) {
            return null;
        }
        // The buffer is made first, so that an OutOfMemoryError loses no slot.
        B buffer = slab.newBuffer(this, slot, start + (long) slot * slotSize, length);
        if (!head.compareAndSet(HEAD, seen, ((seen & ~TOP) + ONE_LOAN + ONE_TAKEN) | below[slot])) {
            return null;
        }
        if (borrower != null || records != null) {
            record(slot, borrower);
        }
        serials[slot] = (serials[slot] + 2) | 1;
        return buffer;
    }

    /** The recording of sites can be switched on while a pool is in use. */
    private synchronized SlotRecords startRecords() {
        SlotRecords known = records;
        if (known == null) {
            known = new SlotRecords(slab, start, slotSize, serials.length);
            records = known;
        }
        return known;
    }

    private void record(int slot, @Nullable Origin borrower) {
        try {
            SlotRecords known = records;
            (known != null ? known : startRecords()).lent(slot, borrower);
        } catch (RuntimeException | Error e) {
            push(slot);
            throw e;
        }
    }

    /** Says whether the next buffer is likely to be closed by the thread that takes it. */
    public boolean expectsOneThread() {
        if (sharedLoansLeft <= 0) {
            return true;
        }
        sharedLoansLeft--;
        return false;
    }

    /** Notes that a buffer was closed by another thread than the one that took it. */
    public void sawTwoThreads() {
        sharedLoansLeft = SHARED_LOANS;
    }

    /** Notes that a slot's buffer was closed. The slot is still taken. It can be repeated. */
    public void closed(int slot) {
        serials[slot] += serials[slot] & 1;
    }

    /**
     * Frees a slot that nothing of its loan can reach any more. It takes no lock. If it throws, the slot is still taken.
     *
     * @param closedAt the stack of the close, in checked mode
     */
    public void takeBack(int slot, @Nullable Throwable closedAt) {
        closed(slot);
        if (records != null) {
            records.returned(slot, closedAt);
        }
        push(slot);
        try {
            allocator.waiters.wake();
        } catch (StackOverflowError e) {
            // The slot is free, so this call must not fail. The waiters' thread also looks by itself.
        }
    }

    private void push(int slot) {
        long seen;
        do {
            seen = head.get(HEAD);
            below[slot] = (char) (seen & TOP);
        } while (!head.compareAndSet(HEAD, seen, ((seen & ~TOP) - ONE_TAKEN) | (slot + 1)));
    }

    boolean hasFree() {
        return (head.get(HEAD) & TOP) != 0;
    }

    public int slotSize() {
        return slotSize;
    }

    /** Returns the number of slots that are not free. */
    public int taken() {
        return (char) (head.get(HEAD) >>> TAKEN_SHIFT);
    }

    /** Returns the number of buffers that are open, or closed in flight. */
    public int lent() {
        return Math.max(0, taken() - lingering.get());
    }

    /** Returns what {@link #openSince} needs in order to leave out the loans that exist now. */
    public int[] snapshot() {
        return serials.clone();
    }

    /** Returns the slots whose buffers are open and were lent after a snapshot, or at any time if there is none. */
    public IntStream openSince(int @Nullable [] snapshot) {
        return IntStream.range(0, serials.length)
                .filter(slot -> (serials[slot] & 1) != 0 && (snapshot == null || snapshot[slot] != serials[slot]));
    }

    /** Returns who took some slots, or nothing if the pool records no sites. */
    public Stream<Site.Holding> holders(IntStream slots) {
        SlotRecords known = records;
        return known == null
                ? Stream.empty()
                : slots.boxed()
                        .flatMap(slot -> Stream.ofNullable(known.borrower(slot)))
                        .map(origin -> new Site.Holding(origin, allocator.name, slotSize));
    }

    /** Returns who took each slot that is not free. */
    public Stream<Site.Holding> holders() {
        return holders(IntStream.range(0, serials.length));
    }

    /** Returns a number that changes with each loan. */
    long loans() {
        return head.get(HEAD) >>> LOANS_SHIFT;
    }

    /** Stops lending, if every slot is free. The caller holds the allocator's lock. */
    boolean withdraw() {
        long seen = head.get(HEAD);
        withdrawnTop = seen & TOP;
        return (char) (seen >>> TAKEN_SHIFT) == 0 && head.compareAndSet(HEAD, seen, seen & ~TOP);
    }

    /** Undoes a successful {@link #withdraw}. */
    void restore() {
        head.set(HEAD, head.get(HEAD) | withdrawnTop);
    }
}

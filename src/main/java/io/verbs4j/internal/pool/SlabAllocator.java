package io.verbs4j.internal.pool;

import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.ledger.Origin;
import io.verbs4j.internal.os.Pages;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Lends the slots of slabs, which it adds and removes within a cap. Lending a free slot takes no lock. Changes of the
 * slabs run under a lock of its own, which is taken before a device's and never after. Thread-safe.
 *
 * @param <B> the type of the buffers that are lent
 */
public final class SlabAllocator<B> {
    /**
     * The pool that the allocator works for.
     *
     * @param <B> the type of the buffers that are lent
     */
    public interface Pool<B> {
        /** Throws if the pool is closed. */
        void checkOpen();

        /** Allocates and registers a slab. */
        Slab<B> newSlab(long bytes);

        /** Closes a buffer that nobody wants any more. */
        void close(B buffer);
    }

    /** A size class starts small and doubles, so that sizes which are seldom used pin little. */
    private static final long FIRST_SLAB = 64 << 10;

    /** Slots of this size or more start with a huge page instead, if the cap allows one. They are for bulk transfers. */
    private static final int LARGE_SLOT = 256 << 10;

    private static final long LARGEST_SLAB = 4 << 20;

    /**
     * One lent buffer keeps its whole slab pinned. So a slab of several slots takes at most this part of the cap, and it
     * takes as many long-lived buffers, each in another slab, to keep a pool from serving other sizes.
     */
    private static final int CAP_PARTS = 256;

    /** How often an allocation asks for a collection while other threads keep taking the slots that it frees. */
    private static final int MOST_COLLECTIONS = 16;

    final String name;
    final boolean recordsSites;
    final Waiters<B> waiters;
    final CollectionRequests collections = new CollectionRequests();

    private final Pool<B> pool;
    private final long maxBytes;
    private final int pageSize;
    private final SizeClass<B>[] classes;
    private final ReentrantLock lock = new ReentrantLock();

    /** Written under the lock. */
    volatile long slabBytes;

    @SuppressWarnings("unchecked") // an array of a generic type
    public SlabAllocator(Pool<B> pool, String name, long maxBytes, int pageSize, boolean recordsSites) {
        this.pool = pool;
        this.name = name;
        this.maxBytes = maxBytes;
        this.pageSize = pageSize;
        this.recordsSites = recordsSites;
        waiters = new Waiters<>(pool::close);
        classes = (SizeClass<B>[]) IntStream.range(0, SizeClass.COUNT)
                .mapToObj(SizeClass<B>::new)
                .filter(sizeClass -> wholePages(sizeClass.slotSize) <= maxBytes)
                .toArray(SizeClass<?>[]::new);
    }

    /** Returns the largest length that the other methods take. */
    public long largest() {
        return classes[classes.length - 1].slotSize;
    }

    public long slotSize(long length) {
        return classOf(length).slotSize;
    }

    /** Returns the bytes that must be pinned for a buffer that finds no free slot. */
    public long leastSlab(long length) {
        return wholePages(slotSize(length));
    }

    private SizeClass<B> classOf(long length) {
        return classes[SizeClass.indexOf((int) length)];
    }

    long wholePages(long bytes) {
        return (bytes + pageSize - 1) & -pageSize;
    }

    /** Lends a free slot without a lock, or returns null if it sees none. */
    public @Nullable B lendFree(long length, @Nullable Origin borrower) {
        return classOf(length).lend(length, borrower);
    }

    /**
     * Lends a slot, after adding a slab, removing idle ones or asking for a collection if need be. Returns null at the cap.
     *
     * @param insist whether to ask for a collection even if the last one was a moment ago
     */
    public @Nullable B lend(long length, @Nullable Origin borrower, boolean insist) {
        long arrivals = 0;
        for (int round = 0; ; round++) {
            RdmaException refusal = null;
            try {
                B buffer = lendOrGrow(classOf(length), length, borrower);
                if (buffer != null) {
                    return buffer;
                }
            } catch (RdmaException e) {
                if (e.reason() != Reason.PIN_LIMIT) {
                    throw e;
                }
                refusal = e;
            }
            if (collections.arrivals() == arrivals || round == MOST_COLLECTIONS) {
                if (refusal != null) {
                    throw refusal;
                }
                return null;
            }
            arrivals = collections.arrivals();
            collections.collect(insist);
        }
    }

    private @Nullable B lendOrGrow(SizeClass<B> sizeClass, long length, @Nullable Origin borrower) {
        Headroom.requireDeepStack();
        lock.lock();
        try {
            pool.checkOpen();
            B buffer = sizeClass.lendUnlessFull(length, borrower);
            if (buffer != null) {
                return buffer;
            }
            long allowed = maxBytes - wholePages(sizeClass.slotSize);
            shrinkTo(allowed);
            if (slabBytes() > allowed) {
                return null;
            }
            Slab<B> slab = newSlab(sizeClass);
            try {
                return sizeClass.add(this, slab, length, borrower);
            } catch (RuntimeException | Error e) {
                slab.close();
                throw e;
            }
        } finally {
            lock.unlock();
        }
    }

    private Slab<B> newSlab(SizeClass<B> sizeClass) {
        int slotSize = sizeClass.slotSize;
        long room = Math.min(maxBytes / CAP_PARTS, maxBytes - slabBytes());
        long first = slotSize >= LARGE_SLOT && room >= Pages.HUGE_PAGE ? Pages.HUGE_PAGE : FIRST_SLAB;
        long wanted = Math.min(Math.max(first, sizeClass.slabBytes), LARGEST_SLAB);
        long least = wholePages(slotSize);
        long bytes = Math.max(least, Math.min(wanted, room) & -pageSize);
        try {
            return pool.newSlab(
                    inWholeHugePages(bytes, slotSize) ? bytes & -Pages.HUGE_PAGE : bytes - bytes % slotSize);
        } catch (RdmaException e) {
            // Near the budget or the system's limit, a smaller slab may fit, or one that takes the place of idle ones.
            if (e.reason() != Reason.PIN_LIMIT || (shrinkTo(0) == 0 && bytes == least)) {
                throw e;
            }
            return pool.newSlab(least - least % slotSize);
        }
    }

    /** Says whether a slab is big enough for huge pages, and its slots leave at most an eighth of one unused. */
    private static boolean inWholeHugePages(long bytes, int slotSize) {
        long whole = bytes & -Pages.HUGE_PAGE;
        return whole >= slotSize && whole % slotSize <= Pages.HUGE_PAGE / 8;
    }

    /** Frees every idle slab, after a collection if slots are waiting for one, and returns their bytes. */
    public long trim() {
        collections.collect(false);
        Headroom.requireDeepStack();
        lock.lock();
        try {
            pool.checkOpen();
            return shrinkTo(0);
        } finally {
            lock.unlock();
        }
    }

    private long shrinkTo(long bytes) {
        long before = slabBytes;
        for (SizeClass<B> sizeClass : classes) {
            boolean found = true;
            while (found && slabBytes > bytes) {
                found = sizeClass.closeIdleSlab(this);
            }
        }
        return before - slabBytes;
    }

    /** Says whether any allocation is waiting for room. */
    public boolean hasWaiters() {
        return !waiters.isEmpty();
    }

    /** Repeats an attempt to lend, after those that already wait, until it returns a buffer or throws. */
    public CompletableFuture<B> whenRoom(Supplier<@Nullable B> attempt) {
        return waiters.add(attempt);
    }

    /** Makes the waiting allocations try again, which fails them if the pool has been closed. */
    public void wakeWaiters() {
        waiters.wake();
    }

    /** Returns the bytes of all slabs in whole pages, whether they are pinned or on demand. */
    public long slabBytes() {
        return slabBytes;
    }

    /** Returns the number of slots that only a collection can free. */
    public int awaitingCollector() {
        return collections.waiting();
    }

    /** Says whether any slot is not free. */
    public boolean anyTaken() {
        for (SizeClass<B> sizeClass : classes) {
            for (SlotStack<B> stack : sizeClass.stacks()) {
                if (stack.taken() > 0) {
                    return true;
                }
            }
        }
        return false;
    }

    public List<SlotStack<B>> stacks() {
        return Arrays.stream(classes)
                .flatMap(sizeClass -> Arrays.stream(sizeClass.stacks()))
                .toList();
    }

    /** Closes every slab, lent or not, as the first step of closing the pool. */
    public void closeSlabs() {
        stacks().stream().map(stack -> stack.slab).distinct().forEach(Slab::close);
    }

    /** Forgets the slabs of a pool that is closed. */
    public void clear() {
        for (SizeClass<B> sizeClass : classes) {
            sizeClass.clear();
        }
    }
}

package io.verbs4j;

import io.verbs4j.internal.base.CheckedMode;
import io.verbs4j.internal.base.Handles;
import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.os.Memory;
import io.verbs4j.internal.pool.Loan;
import io.verbs4j.internal.pool.SlotStack;
import io.verbs4j.internal.rules.Ranges;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The part of a {@link RegisteredBuffer} that decides when its memory may go: a slot to the next user, or a region's pages
 * to the system. That is once the buffer is closed and nothing can reach the memory through it.
 *
 * <p>Requests on a pooled buffer, copies, and most reads and writes of a number take a {@linkplain HoldCount hold}. Views,
 * remote keys and windows outlast a call, and have claims on the {@link Loan}.
 */
abstract class BufferLifetime extends HoldCount {
    private static final VarHandle LOAN = Handles.field(MethodHandles.lookup(), "loan", Loan.class);

    final MemoryRegion region;

    /** Where the buffer starts in its region. */
    final long start;

    final long address;
    final long length;
    final boolean writable;

    /** Whether the CPU cannot reach the memory through this buffer. */
    final boolean deviceOnly;

    /** Where a pooled buffer's slot came from. Null for the buffer of a whole region. */
    final @Nullable SlotStack<?> stack;

    /** A region's own buffer is made before the registration, and gets its key afterwards. */
    int localKey;

    /**
     * The domain, for as long as a request needs no hold and no further check. It is read without synchronisation:
     * a request that races with the close carries a dead key, which the device refuses.
     */
    @Nullable
    ProtectionDomain postableIn;

    private final char slot;
    private volatile @Nullable Loan loan;

    /** What every view of a pooled buffer is a slice of, and so keeps reachable. */
    private @Nullable ByteBuffer rootView;

    private @Nullable Throwable closedAt;

    BufferLifetime(MemoryRegion region, long start, long length, @Nullable SlotStack<?> stack, int slot) {
        super(stack != null && stack.expectsOneThread() ? Thread.currentThread() : null);
        this.region = region;
        this.start = start;
        this.length = length;
        this.stack = stack;
        this.slot = (char) slot;
        address = region.memory.address() + start;
        localKey = region.localKey;
        writable = region.writable;
        deviceOnly = region.memory.isDeviceOnly();
        postableIn = stack == null ? region.usableIn : null;
    }

    final boolean isAccessible() {
        return !isClosed() && region.isAccessible();
    }

    final RuntimeException notOpen() {
        return stack != null && isClosed()
                ? new IllegalStateException(this + " is closed", closedAt)
                : region.notOpen();
    }

    /** Checks a range for an access by the CPU, and returns where it starts in the region. */
    final long at(long offset, long count) {
        if (deviceOnly) {
            throw outOfReach();
        }
        return start + Objects.checkFromIndexSize(offset, count, length);
    }

    private IllegalStateException outOfReach() {
        return new IllegalStateException("only the device can reach " + this + "; use it in requests");
    }

    /** Checks a range for a request, and returns its offset. */
    final long checkRange(long offset, long count) {
        if (!Ranges.fits(offset, count, length)) {
            throw outOfRange(offset, count);
        }
        return offset;
    }

    private IndexOutOfBoundsException outOfRange(long offset, long count) {
        return new IndexOutOfBoundsException(count + " bytes at offset " + offset + " do not fit in the local " + this);
    }

    final ByteBuffer window(long at) {
        return region.memory.window(at);
    }

    /** Returns the {@link #window} for a write. */
    final ByteBuffer writableWindow(long at) {
        ByteBuffer window = window(at);
        if (window.isReadOnly()) {
            throw new ReadOnlyRegionException(region);
        }
        return window;
    }

    /** The JDK's exception has no constructor that takes a message. */
    private static final class ReadOnlyRegionException extends ReadOnlyBufferException {
        private static final long serialVersionUID = 1;

        private final String message;

        ReadOnlyRegionException(MemoryRegion region) {
            message = region + " is read-only; register writable memory, or a file with LOCAL_WRITE";
        }

        @Override
        public String getMessage() {
            return message;
        }
    }

    /** Takes a hold for an access, which the caller must {@link #drop}. */
    final void holdOrThrow() {
        // With no stack left for the drop, the hold would last for good.
        Headroom.requireStack();
        if (!tryHold()) {
            throw notOpen();
        }
        if (!region.isAccessible()) {
            drop();
            throw notOpen();
        }
    }

    /** Begins a read or write of one number. Returns whether it took a hold, for {@link #endAccess}. */
    final boolean beginAccess(boolean writes) {
        if (isOwner() || needsHold(writes)) {
            holdOrThrow();
            return true;
        }
        region.memory.share();
        if (!isAccessible()) {
            throw notOpen();
        }
        return false;
    }

    /**
     * A hold costs threads other than the owner two atomic instructions, so they go without where that is safe. Sharing
     * the memory keeps it mapped beneath them, and a read is checked afterwards. Only a write to a slot needs more, since
     * it could land in the next loan. The first thread to touch a region's own memory becomes the owner.
     */
    private boolean needsHold(boolean writes) {
        return stack != null ? writes : region.memory.isOwn() && claimOwnership();
    }

    /**
     * Throws if a close may have changed the bytes beneath the access: that of the buffer, unless it was held, or that of
     * the region or pool, which drops the pages.
     */
    final void endAccess(boolean held) {
        VarHandle.acquireFence();
        boolean intact = region.isAccessible() && (held || !isClosed());
        if (held) {
            drop();
        }
        if (!intact) {
            throw notOpen();
        }
    }

    /** Keeps a pooled buffer's slot for a request, until {@link #release}. False if the buffer is closed. */
    final boolean hold() {
        return region.takesRequests() && (stack == null || tryHold());
    }

    final void release() {
        if (stack != null) {
            drop();
        }
    }

    /**
     * Like {@link #release}, for a request whose callback was dropped with its completion queue. That callback may have
     * been what closes the buffer, so the loan now also ends once the buffer is unreachable.
     */
    final void releaseWithoutCallback() {
        try {
            if (stack != null && !isClosed() && region.isOpen()) {
                loan().endWhenUnreachable(this);
            }
        } finally {
            release();
        }
    }

    /**
     * Copies a checked range of at most 1 GiB into a direct buffer, for a request that has called {@link #hold}. It throws
     * if a region has been closed since.
     */
    final void copyTo(long offset, ByteBuffer target, int targetIndex, int count) {
        if (stack != null) {
            copyUnchecked(start + offset, target, targetIndex, count);
            return;
        }
        boolean held = beginAccess(false);
        try {
            copyUnchecked(offset, target, targetIndex, count);
        } finally {
            endAccess(held);
        }
    }

    private void copyUnchecked(long at, ByteBuffer target, int targetIndex, int count) {
        if (count == Long.BYTES) {
            target.putLong(targetIndex, window(at).getLong(Memory.index(at)));
        } else {
            target.put(targetIndex, window(at), Memory.index(at), count);
        }
    }

    /** Returns the loan of a pooled buffer that the caller holds. */
    final Loan loan() {
        Loan known = loan;
        if (known != null) {
            return known;
        }
        Loan made = new Loan(Objects.requireNonNull(stack), slot);
        Loan other = (Loan) LOAN.compareAndExchange(this, null, made);
        return other == null ? made : other;
    }

    /** Returns the view of a whole pooled buffer, which the caller holds. */
    final ByteBuffer loanView() {
        Loan claimed = loan();
        synchronized (claimed) {
            ByteBuffer view = rootView;
            if (view == null) {
                view = region.memory.detachedView(start, length);
                claimed.claimFor(view);
                rootView = view;
            }
            return view;
        }
    }

    final void closeLoan(SlotStack<?> from) {
        Headroom.requireStack();
        if (CheckedMode.ON && !isClosed()) {
            closedAt = CheckedMode.site("closed here");
        }
        if (!closeIfIdle()) {
            closeHeld(from);
        }
        Loan known = loan;
        if (known != null) {
            known.revokeKey();
        }
    }

    private void closeHeld(SlotStack<?> from) {
        if (!closeAndHold()) {
            // An error may have cut the first close short.
            endIfUnheld();
            return;
        }
        try {
            from.closed(slot);
            if (hasOtherOwner()) {
                from.sawTwoThreads();
            }
        } finally {
            drop();
        }
    }

    @Override
    final void ended() {
        Loan known = loan;
        if (stack == null) {
            region.freeMemory();
        } else if (known == null) {
            stack.takeBack(slot, closedAt);
        } else {
            rootView = null;
            known.end(closedAt);
        }
    }
}

package io.verbs4j;

import io.verbs4j.internal.base.Handles;
import io.verbs4j.internal.concurrent.AsymmetricFence;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * Counts the requests and accesses that hold a buffer's memory, and calls {@link #ended} once the buffer is closed and the
 * last of them is over.
 *
 * <p>It is a biased reference count. One thread, the owner, counts in a field of its own with no atomic instruction, and
 * all others count atomically in {@link #state}. Any thread may drop a hold that another took, so only the sum has a
 * meaning. A thread that closes another's buffer pays for the owner's speed with {@link AsymmetricFence#heavy}.
 */
abstract class HoldCount {
    private static final int CLOSED = 1;
    private static final int ENDED = 2;
    private static final int ONE_HOLD = 4;

    /** Stands for the owner once there is to be none. */
    private static final Object NOBODY = new Object();

    private static final VarHandle STATE = Handles.field(MethodHandles.lookup(), "state", int.class);
    private static final VarHandle OWNER = Handles.field(MethodHandles.lookup(), "owner", Object.class);
    private static final VarHandle OWNER_HOLDS = Handles.field(MethodHandles.lookup(), "ownerHolds", int.class);

    static {
        // Each call site of a handle is linked on first use, which needs heap and stack that a poll may not have.
        HoldCount sample = new HoldCount(null) {
            @Override
            void ended() {}
        };
        sample.tryHold();
        sample.drop();
        sample.claimOwnership();
        sample.tryHold();
        sample.closeAndHold();
        sample.drop();
        sample.drop();
        new HoldCount(null) {
            @Override
            void ended() {}
        }.closeIfIdle();
    }

    /** The two flags, plus the holds that threads other than the owner took, less those they dropped. It may wrap. */
    private volatile int state;

    /** The same count for the owner, which alone writes it. */
    private int ownerHolds;

    /** A thread, {@link #NOBODY}, or null if no thread has been the owner. */
    private @Nullable Object owner;

    HoldCount(@Nullable Thread owner) {
        this.owner = owner;
    }

    /** Runs once, on any thread, and must not take a device's lock. If it throws, the next close runs it again. */
    abstract void ended();

    final boolean isClosed() {
        return (state & CLOSED) != 0;
    }

    final boolean isOwner() {
        return owner == Thread.currentThread();
    }

    /** Says whether a thread other than this one may have holds in {@link #ownerHolds}. */
    final boolean hasOtherOwner() {
        Object seen = OWNER.getVolatile(this);
        return seen != null && seen != Thread.currentThread();
    }

    /** Makes the first thread that calls it the owner. A second thread ends the ownership for good, and gets false. */
    final boolean claimOwnership() {
        Object seen = owner;
        if (seen == null && OWNER.compareAndSet(this, null, Thread.currentThread())) {
            return true;
        }
        if (seen != NOBODY) {
            owner = NOBODY;
        }
        return false;
    }

    final boolean isHeld() {
        return (state & -ONE_HOLD) + (int) OWNER_HOLDS.getAcquire(this) != 0;
    }

    /** Takes a hold, unless the buffer is closed. */
    final boolean tryHold() {
        if (!isOwner()) {
            return tryHoldAtomically();
        }
        OWNER_HOLDS.setOpaque(this, ownerHolds + ONE_HOLD);
        AsymmetricFence.light();
        if (!isClosed()) {
            return true;
        }
        drop();
        return false;
    }

    private boolean tryHoldAtomically() {
        for (int seen = state; (seen & CLOSED) == 0; seen = state) {
            if (replace(seen, seen + ONE_HOLD)) {
                return true;
            }
        }
        return false;
    }

    final void drop() {
        if (isOwner()) {
            OWNER_HOLDS.setRelease(this, ownerHolds - ONE_HOLD);
            AsymmetricFence.light();
        } else {
            dropAtomically();
        }
        if (isClosed()) {
            endIfUnheld();
        }
    }

    private void dropAtomically() {
        int unused = (int) STATE.getAndAdd(this, -ONE_HOLD);
    }

    /**
     * Closes and ends in one step, if nothing holds the buffer and no other thread owns it. Only for a buffer on which
     * {@link #claimOwnership} is never called.
     */
    final boolean closeIfIdle() {
        int seen = state;
        return (owner == null || isOwner()) && seen + ownerHolds == 0 && end(seen);
    }

    /** Closes, and takes a hold that the caller must drop. Returns false, with no hold, if it was closed before. */
    final boolean closeAndHold() {
        for (int seen = state; (seen & CLOSED) == 0; seen = state) {
            if (replace(seen, seen + CLOSED + ONE_HOLD)) {
                if (hasOtherOwner()) {
                    // From here on, each hold of the owner is either visible or sees the close.
                    AsymmetricFence.heavy();
                }
                return true;
            }
        }
        return false;
    }

    /**
     * Ends a closed buffer if its last hold is gone. No hold succeeds after the close, so a stale count can only be too
     * high, and then the thread that lowered it comes here too.
     */
    final void endIfUnheld() {
        VarHandle.fullFence();
        int seen = state;
        if ((seen & (CLOSED | ENDED)) == CLOSED && !isHeld()) {
            end(seen);
        }
    }

    private boolean end(int seen) {
        if (!replace(seen, seen | CLOSED | ENDED)) {
            return false;
        }
        try {
            ended();
        } catch (Error e) {
            state = seen | CLOSED;
            throw e;
        }
        return true;
    }

    private boolean replace(int seen, int next) {
        return STATE.compareAndSet(this, seen, next);
    }
}

package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Handles;
import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.concurrent.AsymmetricFence;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * Admits one thread at a time, its owner, to a queue's hot state, and shows whether that thread is in a native call. It is
 * a superclass so that its fields lie beside that state.
 *
 * <p>Any thread can enter with a compare-and-set. A thread that does so many times in a row becomes the resident, and
 * from then on enters with a plain store. Another thread takes that privilege away through an {@link AsymmetricFence}.
 * Only the resident ever raises {@link #residentInside}, so there is no new resident until the former one has noticed, or
 * has died.
 *
 * <p>A control call never needs to enter. It raises a volatile flag that owners check after {@link #beginCall}, and then
 * waits in {@link #awaitCall}. So it waits for native calls only, and never for the application's code.
 */
abstract class Gate {
    /** Values of {@link #privilege}. */
    private static final int NONE = 0;

    private static final int BEING_REVOKED = 1;
    private static final int GRANTED = 2;

    /** The entries in a row that make a resident. It doubles with each revocation, so that those stay rare. */
    private static final int FIRST_STREAK = 256;

    private static final int LONGEST_STREAK = 1 << 16;

    private static final VarHandle HOLDER = Handles.field(MethodHandles.lookup(), "holder", Thread.class);
    private static final VarHandle INSIDE = Handles.field(MethodHandles.lookup(), "residentInside", boolean.class);
    private static final VarHandle IN_CALL = Handles.field(MethodHandles.lookup(), "inCall", boolean.class);

    /** Written only by the {@link #holder}. */
    private @Nullable Thread resident;

    private boolean residentInside;
    private volatile int privilege;

    @SuppressWarnings("UnusedVariable") // used through IN_CALL
    private boolean inCall;

    /** The thread that entered with a compare-and-set. */
    private volatile @Nullable Thread holder;

    private @Nullable Thread lastHolder;
    private int streak;
    private int streakNeeded = FIRST_STREAK;

    static {
        // The JVM links each kind of access on first use, which takes heap and stack that a later caller may not have.
        Gate gate = new Gate() {};
        Headroom.requireStack();
        for (int turn = 0; turn <= FIRST_STREAK + 1 && gate.tryEnter(); turn++) {
            gate.beginCall();
            gate.endCall();
            gate.awaitCall();
            gate.leave();
        }
    }

    final boolean isOwner() {
        Thread self = Thread.currentThread();
        return resident == self ? residentInside : holder == self;
    }

    /** Enters, unless any thread is inside. A thread that has died is not. */
    final boolean tryEnter() {
        return !isOwner() && (enterAsResident() || enterAsHolder());
    }

    /** The fast way in, for a thread that is not the owner. */
    final boolean enterAsResident() {
        if (resident != Thread.currentThread()) {
            return false;
        }
        INSIDE.setOpaque(this, true);
        AsymmetricFence.light();
        if (privilege == GRANTED) {
            return true;
        }
        INSIDE.setRelease(this, false);
        return false;
    }

    /** The way in that any thread can take, if it is not the owner. */
    final boolean enterAsHolder() {
        Thread self = Thread.currentThread();
        Thread other = holder;
        if ((other != null && other.isAlive()) || !HOLDER.compareAndSet(this, other, self)) {
            return false;
        }
        boolean entered = false;
        try {
            if (resident == null || revoke(resident, self)) {
                countEntry(self);
                entered = true;
            }
            return entered;
        } finally {
            if (!entered) {
                holder = null;
            }
        }
    }

    /** Ends the resident's privilege, and says whether it is outside. */
    private boolean revoke(Thread former, Thread self) {
        if (former == self) {
            resident = null;
            return true;
        }
        if (privilege != NONE) {
            privilege = BEING_REVOKED;
            AsymmetricFence.heavy();
            privilege = NONE;
            streakNeeded = Math.min(2 * streakNeeded, LONGEST_STREAK);
        }
        return !(boolean) INSIDE.getAcquire(this) || forgetIfDead(former);
    }

    private boolean forgetIfDead(Thread former) {
        if (former.isAlive()) {
            return false;
        }
        residentInside = false;
        resident = null;
        return true;
    }

    private void countEntry(Thread self) {
        if (self != lastHolder) {
            lastHolder = self;
            streak = 0;
        } else if (++streak >= streakNeeded) {
            streak = 0;
            if (resident == null || forgetIfDead(resident)) {
                resident = self;
                residentInside = true;
                privilege = GRANTED;
                holder = null;
            }
        }
    }

    final void leave() {
        if (resident == Thread.currentThread()) {
            INSIDE.setRelease(this, false);
        } else {
            HOLDER.setRelease(this, (Thread) null);
        }
    }

    /** Returns the thread that is inside. Only a guess, for messages and for finding one that has died. */
    final @Nullable Thread owner() {
        Thread other = holder;
        return (boolean) INSIDE.getAcquire(this) ? resident : other;
    }

    /** The owner calls this before it reads the flag that control calls raise. */
    final void beginCall() {
        IN_CALL.setOpaque(this, true);
        AsymmetricFence.light();
    }

    final void endCall() {
        IN_CALL.setRelease(this, false);
    }

    final boolean isInCall() {
        return (boolean) IN_CALL.getAcquire(this);
    }

    /** Makes every owner see the caller's volatile flag from now on, and makes what it has written so far visible. */
    final void synchronizeWithOwner() {
        if (holder != null || resident != null) {
            AsymmetricFence.heavy();
        }
    }

    /** Returns once no call is under way that began before the caller raised its flag. */
    final void awaitCall() {
        synchronizeWithOwner();
        for (int attempt = 0; isInCall(); attempt++) {
            Deadline.backOff(attempt);
        }
    }
}

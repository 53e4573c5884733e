package io.verbs4j.internal.transport;

import io.verbs4j.internal.base.CallbackThreads;

/**
 * Sees to it that somebody polls a link. It calls the owner on an event, and when the owner has stayed away for a tick. It
 * stands in while there is no owner, and lets a link rest that nobody uses.
 */
final class Attendant {
    private final Link link;
    private final Runnable onEvent = this::onEvent;

    private volatile Runnable owner = this::standIn;

    /** Whether {@link #onEvent} is registered with the completion queue. */
    private volatile boolean watched;

    /** Set by a tick that found the lock taken. */
    private volatile boolean tickDue;

    /** The tick until which the {@link Ticker} leaves the link alone, or 0. */
    volatile long restsUntil;

    /** Whether nobody has used the link since it began to rest. It stays so through the ticks that are due meanwhile. */
    private volatile boolean idle;

    /** Whether anybody has polled since the last tick. Guarded by the link's lock. */
    private boolean polled;

    /**
     * Whether anybody has polled since {@link #onEvent} was registered. Its event then goes to the owner, whom an error may have
     * kept from what that poll found. Guarded by the link's lock.
     */
    private boolean polledSinceWatch;

    Attendant(Link link) {
        this.link = link;
    }

    void setOwner(Runnable callback) {
        owner = callback;
    }

    void forgetOwner() {
        owner = this::standIn;
    }

    void callOwner() {
        owner.run();
    }

    void watch() {
        if (!watched) {
            watched = true;
            polledSinceWatch = false;
            try {
                link.resources().completions.whenReady(onEvent);
            } catch (Error e) {
                watched = false;
                throw e;
            }
        }
    }

    private void onEvent() {
        watched = false;
        try {
            passOn();
        } catch (Error e) {
            // A tick then finds the link neglected.
            Ticker.endAllRestsSoon();
            throw e;
        }
    }

    /** An idle link's event is most likely a heartbeat, for which no other thread need wake. */
    private void passOn() {
        if (idle && link.lock.tryLock()) {
            try {
                if (!polledSinceWatch && !pollIdle()) {
                    watch();
                    return;
                }
            } finally {
                link.lock.unlock();
            }
        }
        owner.run();
    }

    /** Serves a link that has no owner: before it is accepted, and after its close. */
    private void standIn() {
        CallbackThreads.execute(() -> {
            link.lock.lock();
            try {
                if (link.poll() && !link.isClosed()) {
                    owner.run();
                }
                link.absorb();
                link.watch();
            } finally {
                link.lock.unlock();
            }
        });
    }

    void notePoll() {
        polled = true;
        polledSinceWatch = true;
        endRest();
    }

    void endRest() {
        if (idle) {
            idle = false;
            Ticker.endRest(this);
        }
    }

    /** Polls in the owner's place, and calls it if there is anything for it. */
    void pollForOwner() {
        if (idle ? pollIdle() : link.poll()) {
            owner.run();
        }
    }

    /** Polls an idle link, and says whether there is anything for the owner. Mere heartbeats leave it idle. */
    private boolean pollIdle() {
        if (link.pollHeartbeat()) {
            return false;
        }
        notePoll();
        return true;
    }

    /** Has the link take a tick that it missed. */
    void catchUp() {
        if (tickDue) {
            tickDue = false;
            link.keepTime();
        }
    }

    /** Called by the {@link Ticker}, without the lock. */
    void tick() {
        if (!link.lock.tryLock()) {
            tickDue = true;
            return;
        }
        try {
            boolean attended = watched || link.hasSleepers();
            boolean neglected = !polled && !attended;
            tickDue = false;
            link.keepTime();
            polled = false;
            if (neglected) {
                owner.run();
            }
            long idleUntil = link.takeIdleUntil();
            idle = attended && idleUntil > 0;
            if (idle) {
                Ticker.rest(this, idleUntil);
            }
        } finally {
            link.lock.unlock();
        }
    }
}

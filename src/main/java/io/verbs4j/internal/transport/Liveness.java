package io.verbs4j.internal.transport;

import org.jspecify.annotations.Nullable;

/** The deadlines of a link, in the {@link Ticker}'s ticks. Guarded by the link's lock. */
final class Liveness {
    private static final int SECOND = 1000 / Ticker.MILLIS;

    /** How long receives get to be flushed after a send has failed. */
    private static final int FLUSH_TICKS = SECOND;

    private final Settings settings;
    private final int timeoutTicks;
    private int silenceLimit;
    private int beatTicks;

    private boolean greeted;
    private long heardAt;
    private long beatAt;
    private long reviewAt;

    /** The ticks since a close began, and since a request failed. */
    private int closing;

    private int failing;

    Liveness(Settings settings) {
        this.settings = settings;
        timeoutTicks = ticks(settings.peerTimeout().toMillis());
    }

    private static int ticks(long millis) {
        return (int) ((millis + Ticker.MILLIS - 1) / Ticker.MILLIS);
    }

    /** The connecting end owes a frame at once, and the accepting end waits for it as part of the handshake. */
    void start(Hello peer, boolean connecting) {
        beatTicks = ticks(peer.timeoutMillis()) / 2;
        greeted = connecting;
        heardAt = Ticker.now();
        reviewAt = heardAt + SECOND;
        beatAt = connecting ? heardAt : heardAt + beatTicks;
        silenceLimit =
                connecting ? timeoutTicks : ticks(settings.handshakeTimeout().toMillis());
    }

    void heard() {
        heardAt = Ticker.now();
        silenceLimit = timeoutTicks;
        greeted = true;
    }

    /** Heartbeats that are far apart fall on whole seconds, so that those of many links share their wake-ups. */
    void sent() {
        long next = Ticker.now() + beatTicks;
        beatAt = beatTicks > SECOND ? next - next % SECOND : next;
    }

    boolean isBeatDue() {
        return Ticker.now() >= beatAt;
    }

    /** Says whether a heartbeat or a verdict is due. */
    boolean tick(boolean isClosing, boolean isFailing) {
        closing += isClosing ? 1 : 0;
        failing += isFailing ? 1 : 0;
        return isBeatDue() || isOverdue();
    }

    /** Returns the next tick that the link must not miss. */
    long nextDeadline() {
        return closing + failing > 0 ? 0 : Math.min(beatAt, heardAt + silenceLimit + 1);
    }

    /** Says, about once a second, that it is time to give back what is not needed. */
    boolean isReviewDue() {
        boolean due = Ticker.now() >= reviewAt;
        reviewAt = due ? Ticker.now() + SECOND : reviewAt;
        return due;
    }

    private boolean isSilent() {
        return Ticker.now() - heardAt > silenceLimit;
    }

    private boolean isOverdue() {
        return isSilent() || closing > timeoutTicks || failing > FLUSH_TICKS;
    }

    /** Returns why the link must be given up, or null. */
    @Nullable
    String verdict() {
        if (!isOverdue()) {
            return null;
        }
        if (!greeted) {
            return "the peer did not finish the handshake within "
                    + settings.handshakeTimeout().toMillis() + " ms";
        }
        return (isSilent() ? "the peer has been silent for " : "the peer has not confirmed the close in ")
                + settings.peerTimeout().toMillis() + " ms";
    }
}

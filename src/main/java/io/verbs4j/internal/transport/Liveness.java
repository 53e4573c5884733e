package io.verbs4j.internal.transport;

import org.jspecify.annotations.Nullable;

/**
 * The clocks of a link. They count ticks and not time, so that a pause of this JVM is not held against the peer. A resting
 * link gets its ticks ten at a time.
 */
final class Liveness {
    private static final int REVIEW_TICKS = 10;

    /** How long receives get to be flushed after a send has failed. */
    private static final int FLUSH_TICKS = 10;

    /** A link rests only if its heartbeats are this far apart, and its timeout this far off, so that a late look does no harm. */
    private static final int LEAST_TICKS_TO_REST = 5 * Ticker.REST_TICKS;

    private final Settings settings;
    private final int timeoutTicks;
    private int silenceLimit;
    private int beatTicks;

    private boolean greeted;
    private boolean heardSinceTick;
    private int silent;
    private int quiet;
    private int closing;
    private int failing;
    private int sinceReview;

    Liveness(Settings settings) {
        this.settings = settings;
        timeoutTicks = ticks(settings.peerTimeout().toMillis());
    }

    private static int ticks(long millis) {
        return (int) ((millis + Ticker.MILLIS - 1) / Ticker.MILLIS);
    }

    /** The connecting end owes a frame at once, and the accepting end waits for it as part of the handshake. */
    void start(Hello peer, boolean connecting) {
        beatTicks = ticks(peer.timeoutMillis()) / 3;
        greeted = connecting;
        quiet = connecting ? beatTicks : 0;
        silenceLimit =
                connecting ? timeoutTicks : ticks(settings.handshakeTimeout().toMillis());
    }

    void heard() {
        silent = 0;
        heardSinceTick = true;
        silenceLimit = timeoutTicks;
        greeted = true;
    }

    void sent() {
        quiet = 0;
    }

    boolean isBeatDue() {
        return quiet >= beatTicks;
    }

    /** Says whether a heartbeat or a verdict is due. What began during these ticks is charged only one of them. */
    boolean tick(int count, boolean isClosing, boolean isFailing) {
        quiet += count;
        sinceReview += count;
        silent += heardSinceTick ? 1 : count;
        heardSinceTick = false;
        closing += isClosing ? 1 : 0;
        failing += isFailing ? 1 : 0;
        return isBeatDue() || isOverdue();
    }

    /** Says whether the clocks can do without the next ticks. */
    boolean mayRest() {
        return greeted && closing + failing == 0 && Math.min(beatTicks, silenceLimit - silent) >= LEAST_TICKS_TO_REST;
    }

    /** Returns the ticks until a heartbeat is due, or the peer's silence needs watching. */
    int ticksToSpare() {
        return Math.min(beatTicks - quiet, silenceLimit - silent - LEAST_TICKS_TO_REST);
    }

    /** Says, about once a second, that it is time to give back what is not needed. */
    boolean isReviewDue() {
        boolean due = sinceReview >= REVIEW_TICKS;
        sinceReview = due ? 0 : sinceReview;
        return due;
    }

    private boolean isOverdue() {
        return silent > silenceLimit || closing > timeoutTicks || failing > FLUSH_TICKS;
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
        return (silent > silenceLimit ? "the peer has been silent for " : "the peer has not confirmed the close in ")
                + settings.peerTimeout().toMillis() + " ms";
    }
}

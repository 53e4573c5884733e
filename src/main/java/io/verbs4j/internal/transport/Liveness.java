package io.verbs4j.internal.transport;

import org.jspecify.annotations.Nullable;

/** The clocks of a link. They count ticks and not time, so that a pause of this JVM is not held against the peer. */
final class Liveness {
    private static final int REVIEW_TICKS = 10;

    /** How long receives get to be flushed after a send has failed. */
    private static final int FLUSH_TICKS = 10;

    private final Settings settings;
    private final int timeoutTicks;
    private int silenceLimit;
    private int beatTicks;

    private boolean greeted;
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
        silenceLimit = timeoutTicks;
        greeted = true;
    }

    void sent() {
        quiet = 0;
    }

    boolean isBeatDue() {
        return quiet >= beatTicks;
    }

    /** Says whether a heartbeat or a verdict is due. */
    boolean tick(boolean isClosing, boolean isFailing) {
        quiet++;
        silent++;
        closing += isClosing ? 1 : 0;
        failing += isFailing ? 1 : 0;
        return isBeatDue() || isOverdue();
    }

    /** Says, about once a second, that it is time to give back what is not needed. */
    boolean isReviewDue() {
        sinceReview = (sinceReview + 1) % REVIEW_TICKS;
        return sinceReview == 0;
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

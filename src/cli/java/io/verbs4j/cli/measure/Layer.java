package io.verbs4j.cli.measure;

import java.util.Locale;

/** What carries the traffic of a test. */
public enum Layer {
    VERBS,
    MESSAGES,
    NETTY;

    /** Throws {@link IllegalArgumentException} for an unknown name. */
    public static Layer named(String name) {
        for (Layer layer : values()) {
            if (layer.toString().equalsIgnoreCase(name)) {
                return layer;
            }
        }
        throw new IllegalArgumentException("--layer must be verbs, messages or netty, not \"" + name + "\"");
    }

    /** Throws {@link IllegalArgumentException} for a test that the layer cannot carry. */
    public void check(Settings settings) {
        boolean sends = settings.traffic() == Traffic.PINGPONG || settings.traffic() == Traffic.SEND;
        boolean tuned = settings.inline() != Settings.AUTOMATIC
                || settings.mtu() != Settings.AUTOMATIC
                || settings.moderation() != Settings.AUTOMATIC
                || settings.postList() > 1
                || !settings.transport().equals(Transport.DEFAULT);
        if (this != VERBS && (!sends || tuned || settings.queuePairs() > 1 || settings.bidirectional())) {
            throw new IllegalArgumentException(
                    "--layer " + this
                            + " sends one way on one connection, and tunes itself; leave out --op, -q, -b, -l, -Q, -I, -m, -c, -S, -u, -o and --tclass");
        }
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}

package io.verbs4j.cli.measure;

import java.util.Locale;

/** What a test moves: messages to and fro, or a stream of one operation. */
public enum Traffic {
    PINGPONG,
    WRITE,
    READ,
    SEND;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}

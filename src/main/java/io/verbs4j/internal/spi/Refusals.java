package io.verbs4j.internal.spi;

import io.verbs4j.model.ConnectionRejectedException;
import io.verbs4j.model.ConnectionRejectedException.Kind;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * The short texts that a listener sends as private data when the library itself rejects a request. A transport has one
 * reason code for every rejection, so a client could not otherwise tell a busy server from one that said no. Other
 * releases read these texts, so they never change.
 */
public final class Refusals {
    private Refusals() {}

    private static String why(Kind kind) {
        return switch (kind) {
            case APPLICATION -> "rejected";
            case BACKLOG_FULL -> "backlog full";
            case LISTENER_CLOSED -> "listener closed";
            case OTHER_DEVICE -> "listening on another device";
            case TERMS -> "terms refused";
        };
    }

    public static byte[] note(Kind kind) {
        return ("verbs4j: " + why(kind)).getBytes(StandardCharsets.US_ASCII);
    }

    /** Returns the exception for a rejection of a connection, which is the application's unless its data is a note. */
    public static ConnectionRejectedException read(String connection, byte[] privateData) {
        String message = connection + " was rejected by the peer";
        for (Kind kind : Kind.values()) {
            byte[] note = note(kind);
            if (Arrays.equals(privateData, Arrays.copyOf(note, Math.max(note.length, privateData.length)))) {
                return new ConnectionRejectedException(
                        kind,
                        kind == Kind.APPLICATION ? message : message + ": " + why(kind),
                        new byte[privateData.length]);
            }
        }
        return new ConnectionRejectedException(message, privateData);
    }
}

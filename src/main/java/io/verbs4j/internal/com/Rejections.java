package io.verbs4j.internal.com;

import io.verbs4j.internal.spi.Refusals;
import io.verbs4j.model.ConnectionRejectedException;
import java.util.Arrays;

/** Both libraries have one status for a rejection and for an absent listener. Only private data tells them apart. */
public final class Rejections {
    private Rejections() {}

    /** Says whether the private data of a refused connect shows that a listener rejected it. Padding is zeros. */
    public static boolean isRejection(byte[] privateData) {
        return !Arrays.equals(privateData, new byte[privateData.length]);
    }

    /** Returns the data to reject with: the application's, or a note if the peer would take that for no listener. */
    public static byte[] dataFor(byte[] privateData) {
        return isRejection(privateData) ? privateData : Refusals.note(ConnectionRejectedException.Kind.APPLICATION);
    }
}

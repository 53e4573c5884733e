package io.verbs4j;

import io.verbs4j.model.ConnectOptions;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Gives private data an exact length, which transports lose by padding it with zeros. The data comes first, so a C peer
 * reads it as usual; the last of 56 bytes holds its length with the top bit set.
 */
final class PrivateData {
    private static final int LENGTH_AT = ConnectOptions.maxPrivateData();
    private static final int MARK = 0x80;

    private PrivateData() {}

    static byte[] frame(byte[] data) {
        byte[] framed = Arrays.copyOf(data, LENGTH_AT + 1);
        framed[LENGTH_AT] = (byte) (MARK | data.length);
        return framed;
    }

    /** Returns bytes that {@link #frame} did not make as they are, padding and all. */
    static byte[] unframe(byte[] received) {
        int length = received.length > LENGTH_AT ? (received[LENGTH_AT] & 0xff) - MARK : -1;
        boolean ours = length >= 0
                && length <= LENGTH_AT
                && IntStream.range(length, received.length).allMatch(at -> at == LENGTH_AT || received[at] == 0);
        return ours ? Arrays.copyOf(received, length) : received;
    }
}

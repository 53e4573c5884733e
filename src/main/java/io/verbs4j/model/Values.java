package io.verbs4j.model;

import java.nio.ByteBuffer;
import java.util.stream.IntStream;

/** Checks that the value types share. */
final class Values {
    static final int MAX_24_BITS = 0xffffff;

    private Values() {}

    static int inRange(String name, int value, int min, int max) {
        if (value < min || value > max) {
            throw new IllegalArgumentException(name + " must be from " + min + " to " + max + ", not " + value);
        }
        return value;
    }

    static int mtu(int bytes) {
        if (bytes < 256 || bytes > 4096 || Integer.bitCount(bytes) != 1) {
            throw new IllegalArgumentException("an MTU is 256, 512, 1024, 2048 or 4096 bytes, not " + bytes);
        }
        return bytes;
    }

    /** Starts an encoding: 'V', a letter for the type, and the format's version. */
    static ByteBuffer header(char letter, int size) {
        return ByteBuffer.allocate(size).put((byte) 'V').put((byte) letter).put((byte) 1);
    }

    /** Checks what {@link #header} wrote, allows the zeros that pad private data, and returns the bytes positioned after it. */
    static ByteBuffer afterHeader(String type, char letter, int size, byte[] bytes) {
        if (bytes.length < 3 || bytes[0] != 'V' || bytes[1] != letter) {
            throw new IllegalArgumentException("these bytes are not an encoded " + type);
        }
        if (bytes[2] != 1) {
            throw new IllegalArgumentException(
                    "this " + type + " has format version " + (bytes[2] & 0xff) + "; this release reads version 1");
        }
        if (bytes.length < size || IntStream.range(size, bytes.length).anyMatch(at -> bytes[at] != 0)) {
            throw new IllegalArgumentException(
                    "an encoded " + type + " has " + size + " bytes, and then only zeros; these are " + bytes.length);
        }
        return ByteBuffer.wrap(bytes).position(3);
    }
}

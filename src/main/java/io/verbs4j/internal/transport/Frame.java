package io.verbs4j.internal.transport;

/** The header of a frame, which is one send: eight bytes, read as a little-endian long. */
final class Frame {
    static final int HEADER = 8;

    /** The frame uses a data credit, and may have a payload. Any other uses a control credit. */
    static final int DATA = 1;

    /** No payload follows this frame's. */
    static final int END = 2;

    /** The sender reads no more either. */
    static final int CLOSE = 4;

    /** The size of class 0. Each class doubles it, so that a power of two fits with its headers, in a pool's own sizes. */
    static final int SMALL = 2560;

    static final int LARGEST_CLASS = 7;

    private Frame() {}

    static int size(int sizeClass) {
        return SMALL << sizeClass;
    }

    /** Returns the smallest class that holds a payload, or else the largest. */
    static int classFor(long payload) {
        int sizeClass = 0;
        while (sizeClass < LARGEST_CLASS && size(sizeClass) - HEADER < payload) {
            sizeClass++;
        }
        return sizeClass;
    }

    static long header(int flags, int dataGrant, int controlGrant, int grantClass, int wantedClass) {
        return flags | (dataGrant << 8) | (controlGrant << 16) | (grantClass << 24) | ((long) wantedClass << 32);
    }

    static int flags(long header) {
        return (int) header & 0xff;
    }

    static int dataGrant(long header) {
        return (int) (header >>> 8) & 0xff;
    }

    static int controlGrant(long header) {
        return (int) (header >>> 16) & 0xff;
    }

    static int grantClass(long header) {
        return (int) (header >>> 24) & 0xff;
    }

    static int wantedClass(long header) {
        return (int) (header >>> 32) & 0xff;
    }

    static boolean hasUnknownBits(long header) {
        return (header >>> 40) != 0 || flags(header) > (DATA | END | CLOSE);
    }
}

package io.verbs4j.internal.os;

import java.nio.LongBuffer;

/**
 * Room for a queue's staged requests, each followed by its scatter/gather segments, which have the same layout on
 * every system. The first cache line is left for a call's output.
 */
public abstract class RequestBlock {
    protected static final int FIRST = 64;

    private static final int SEGMENT_SIZE = 16;
    private static final int SEGMENT_ADDRESS = 0;
    private static final int SEGMENT_LENGTH = 8;

    protected final long address;
    protected final int requestSize;
    protected final int stride;

    private final LongBuffer words;
    private final NativeBlock block;

    protected RequestBlock(int depth, int segments, int requestSize) {
        this.requestSize = requestSize;
        stride = requestSize + segments * SEGMENT_SIZE;
        block = new NativeBlock(FIRST + (long) depth * stride);
        words = block.bytes().asLongBuffer();
        address = block.address();
    }

    public final void free() {
        block.free();
    }

    protected final int at(int request) {
        return FIRST + request * stride;
    }

    /**
     * Writes eight bytes of a struct. Whole words at an index that cannot be negative leave the compiler one bounds
     * check a store, which is most of what staging costs.
     */
    protected final void put(int struct, int field, long value) {
        words.put((struct >>> 3) + field / Long.BYTES, value);
    }

    protected final long get(int struct, int field) {
        return words.get((struct >>> 3) + field / Long.BYTES);
    }

    /** Joins two adjacent 32-bit fields, so that one store sets both. */
    protected static long pair(int first, int second) {
        return Integer.toUnsignedLong(first) | ((long) second << Integer.SIZE);
    }

    public final void segment(int request, int part, long start, int length, int localKey) {
        int at = at(request) + requestSize + part * SEGMENT_SIZE;
        put(at, SEGMENT_ADDRESS, start);
        put(at, SEGMENT_LENGTH, pair(length, localKey));
    }
}

package io.verbs4j.internal.ibverbs;

import io.verbs4j.internal.ibverbs.Layouts.SendWr;
import io.verbs4j.internal.ibverbs.Layouts.Sge;
import io.verbs4j.internal.os.DataPathCall;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.spi.Chain;
import java.lang.ref.Reference;
import java.nio.LongBuffer;

/**
 * Work requests that are linked in advance, each followed by its segments. Send and receive requests begin alike, so
 * this serves both. The first cache line holds the slot for {@code bad_wr}.
 */
abstract class IbvChain implements Chain {
    private static final int FIRST = 64;

    private final LongBuffer words;
    private final String call;
    private final DataPathCall function;
    private final long queue;
    private final long address;
    private final int requestSize;
    private final int stride;

    /** The request whose link is cut. It stays cut until a batch of another length comes. */
    private int last;

    private int lastResult;

    IbvChain(String call, long function, long queue, int depth, int segments, int requestSize) {
        this.call = call;
        this.function = new DataPathCall(function);
        this.queue = queue;
        this.requestSize = requestSize;
        stride = requestSize + segments * Sge.SIZE;
        NativeBlock block = new NativeBlock(FIRST + (long) depth * stride);
        words = block.bytes().asLongBuffer();
        address = block.address();
        last = depth - 1;
        for (int request = 0; request < depth; request++) {
            put(at(request), SendWr.NEXT, request == last ? 0 : address + at(request + 1));
            put(at(request), SendWr.SG_LIST, address + at(request) + requestSize);
        }
    }

    final int at(int request) {
        return FIRST + request * stride;
    }

    /**
     * Writes eight bytes of a struct. Whole words at an index that cannot be negative leave the compiler one bounds check
     * a store, which is most of what staging costs.
     */
    final void put(int struct, int field, long value) {
        words.put((struct >>> 3) + field / Long.BYTES, value);
    }

    final long get(int struct, int field) {
        return words.get((struct >>> 3) + field / Long.BYTES);
    }

    /** Joins two adjacent 32-bit fields, so that one store sets both. */
    static long pair(int first, int second) {
        return Integer.toUnsignedLong(first) | ((long) second << Integer.SIZE);
    }

    @Override
    public final void segment(int request, int part, long start, int length, int localKey) {
        int at = at(request) + requestSize + part * Sge.SIZE;
        put(at, Sge.ADDR, start);
        put(at, Sge.LENGTH, pair(length, localKey));
    }

    @Override
    public final int post(int count) {
        if (last != count - 1) {
            put(at(last), SendWr.NEXT, address + at(last + 1));
            last = count - 1;
            put(at(last), SendWr.NEXT, 0);
        }
        int result = function.call(queue, address + FIRST, address);
        Reference.reachabilityFence(this);
        return result == 0 ? count : accepted(result, count);
    }

    private int accepted(int result, int count) {
        lastResult = result;
        long refused = get(0, 0) - address - FIRST;
        put(0, 0, 0);
        return refused >= 0 && refused < (long) count * stride ? (int) (refused / stride) : -1;
    }

    @Override
    public final String lastError() {
        return Errno.message(call, "the batch", Math.abs(lastResult));
    }
}

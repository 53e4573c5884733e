package io.verbs4j.internal.os;

/**
 * Requests that are linked in advance, and posted in one call that takes the queue, the first request and a place for
 * the one that it refuses. Requests begin alike in libibverbs and WinVerbs: an id, the next request, the segments.
 */
public abstract class LinkedRequests extends RequestBlock {
    private static final int NEXT = 8;
    private static final int SEGMENTS = 16;

    protected int lastResult;

    private final long function;
    private final long queue;

    /** The request whose link is cut. It stays cut until a batch of another length comes. */
    private int last;

    protected LinkedRequests(long function, long queue, int depth, int segments, int requestSize) {
        super(depth, segments, requestSize);
        this.function = function;
        this.queue = queue;
        last = depth - 1;
        for (int request = 0; request < depth; request++) {
            put(at(request), NEXT, request == last ? 0 : address + at(request + 1));
            put(at(request), SEGMENTS, address + at(request) + requestSize);
        }
    }

    public boolean post(int count) {
        if (last != count - 1) {
            cutAfter(count - 1);
        }
        int result = (int) PointerCall.call(function, queue, address + FIRST, address);
        if (result == 0) {
            return true;
        }
        lastResult = result;
        return false;
    }

    /** Posts the requests from one number up to another. {@link #accepted} then counts those before them as taken. */
    protected final boolean post(int from, int to) {
        if (last != to - 1) {
            cutAfter(to - 1);
        }
        lastResult = (int) PointerCall.call(function, queue, address + at(from), address);
        return lastResult == 0;
    }

    private void cutAfter(int request) {
        put(at(last), NEXT, address + at(last + 1));
        put(at(request), NEXT, 0);
        last = request;
    }

    public int accepted() {
        long refused = get(0, 0) - address - FIRST;
        put(0, 0, 0);
        return refused >= 0 && refused <= (long) last * stride ? (int) (refused / stride) : -1;
    }
}

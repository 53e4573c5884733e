package io.verbs4j.cli.measure;

/**
 * Where messages lie in one end's buffer. Each queue pair has a span for its own requests and one that the peer's
 * requests reach; they are the same unless traffic runs both ways. Messages take the slots of a span in turn.
 */
record Layout(long span, int queuePairs, boolean bidirectional) {
    static final int PAGE = 4096;

    private static final int CACHE_LINE = 64;

    /** A checked message needs a slot of its own. This much keeps two ends within the usual 8 MiB memlock limit. */
    private static final int VERIFIED_BYTES = 2 << 20;

    static Layout of(Traffic traffic, int largestSize, int queuePairs, boolean bidirectional, boolean verify) {
        // Each end of a write latency test is written to, and has a flag behind a verified message.
        boolean answersWrites = traffic == Traffic.WRITE_LATENCY;
        long span = Math.max(stride(answersWrites && verify ? largestSize + 1 : largestSize), PAGE);
        if (verify && !traffic.isLatency()) {
            span = Math.max(span, (VERIFIED_BYTES / queuePairs / (bidirectional ? 2 : 1)) & -CACHE_LINE);
        }
        return new Layout(span, queuePairs, bidirectional || answersWrites);
    }

    static long stride(int size) {
        return (Math.max(1L, size) + CACHE_LINE - 1) & -CACHE_LINE;
    }

    long bytes() {
        return span * queuePairs * (bidirectional ? 2 : 1);
    }

    long own(int queuePair) {
        return span * queuePair;
    }

    long exposed(int queuePair) {
        return span * (bidirectional ? queuePairs + queuePair : queuePair);
    }

    int slots(int size) {
        return (int) (span / stride(size));
    }
}

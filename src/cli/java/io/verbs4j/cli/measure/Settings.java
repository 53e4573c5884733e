package io.verbs4j.cli.measure;

import io.verbs4j.cli.common.Sizes;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/**
 * A test as both of its ends know it. A server gets it from the client, so the constructor checks every limit, and
 * throws {@link IllegalArgumentException}.
 *
 * @param iterations for each size and queue pair, or {@link #AUTOMATIC}
 * @param duration for each size, or zero to count iterations
 * @param moderation how many requests share one completion, or {@link #AUTOMATIC}
 * @param inline the largest message that goes inline, or {@link #AUTOMATIC}
 * @param mtu in bytes, or {@link #AUTOMATIC} for the port's
 */
public record Settings(
        Traffic traffic,
        List<Integer> sizes,
        long iterations,
        Duration duration,
        int queuePairs,
        int txDepth,
        int rxDepth,
        int postList,
        int moderation,
        int inline,
        int mtu,
        boolean bidirectional,
        boolean events,
        boolean rdmaCm,
        boolean verify,
        Transport transport) {
    public static final int AUTOMATIC = -1;
    public static final int MAX_BYTES = 1 << 30;
    public static final long MAX_ITERATIONS = 1L << 40;
    public static final Duration MAX_DURATION = Duration.ofDays(7);

    public static final int MAX_SIZES = 64;
    public static final int MAX_QUEUE_PAIRS = 1024;

    private static final int MAX_DEPTH = 16384;
    private static final int MAX_REQUESTS = 1 << 20;

    private static final int MAX_INLINE = 4096;

    /** The most heap and direct memory that the queues of one end may take, by the two estimates below. */
    private static final int MAX_QUEUE_BYTES = 96 << 20;

    private static final int BYTES_PER_SEND = 256;
    private static final int BYTES_PER_RECEIVE = 128;

    public Settings {
        Objects.requireNonNull(traffic, "the kind of test is unknown");
        Objects.requireNonNull(transport, "the transport is missing").check(traffic, rdmaCm);
        sizes = List.copyOf(sizes);
        within("the number of sizes", sizes.size(), 1, MAX_SIZES);
        for (int size : sizes) {
            checkSize(traffic, size);
        }
        automaticOrWithin("--iters", iterations, 1, MAX_ITERATIONS);
        within("--duration", duration.toSeconds(), 0, MAX_DURATION.toSeconds());
        within("--qp", queuePairs, 1, traffic.isLatency() ? 1 : MAX_QUEUE_PAIRS);
        within("--tx-depth", txDepth, 1, MAX_DEPTH);
        within("--rx-depth", rxDepth, 1, MAX_DEPTH);
        within("--qp times both depths", (long) queuePairs * (txDepth + rxDepth), 1, MAX_REQUESTS);
        within("--post-list", postList, 1, traffic.isLatency() ? 1 : txDepth);
        automaticOrWithin("--cq-mod", moderation, 1, MAX_DEPTH);
        automaticOrWithin("--inline", inline, 0, MAX_INLINE);
        if (mtu != AUTOMATIC && (mtu < 256 || mtu > 4096 || Integer.bitCount(mtu) != 1)) {
            throw new IllegalArgumentException("--mtu must be 256, 512, 1024, 2048 or 4096, not " + mtu);
        }
        if (traffic.isLatency() && bidirectional) {
            throw new IllegalArgumentException("a latency test has no direction");
        }
        long sending = (long) queuePairs * txDepth * (BYTES_PER_SEND + Math.max(0, inline));
        long receiving = traffic == Traffic.SEND ? (long) queuePairs * rxDepth * BYTES_PER_RECEIVE : 0;
        if ((bidirectional ? sending + receiving : Math.max(sending, receiving)) > MAX_QUEUE_BYTES) {
            throw new IllegalArgumentException("the queues of this test would take more than "
                    + Sizes.format(MAX_QUEUE_BYTES) + " at one end; lower --qp, a depth or --inline");
        }
        long bytes = Layout.of(traffic, Collections.max(sizes), queuePairs, bidirectional, verify)
                .bytes();
        if (bytes > MAX_BYTES) {
            throw new IllegalArgumentException("this test would pin " + Sizes.format(bytes)
                    + " at each end, and the limit is " + Sizes.format(MAX_BYTES) + "; lower --size or --qp");
        }
    }

    /** Returns a size that is within the limits. */
    public static int checkSize(Traffic traffic, long size) {
        if (traffic.operation() == Traffic.ATOMIC) {
            within("--size", size, Long.BYTES, Long.BYTES);
        }
        within("--size", size, traffic == Traffic.PINGPONG ? 0 : 1, MAX_BYTES);
        return (int) size;
    }

    /** Returns what a server says once it has run this test. */
    public String servedNotice() {
        return "Served " + (traffic.operation() == Traffic.ATOMIC ? "an " : "a ") + traffic
                + " test; the client has the results.";
    }

    Layout layout() {
        return Layout.of(traffic, largestSize(), queuePairs, bidirectional, verify);
    }

    int largestSize() {
        return Collections.max(sizes);
    }

    /** Returns a copy with other sizes, that sleeps on events and connects by address as given. */
    public Settings with(List<Integer> otherSizes, boolean sleeps, boolean byAddress) {
        return new Settings(
                traffic,
                otherSizes,
                iterations,
                duration,
                queuePairs,
                txDepth,
                rxDepth,
                postList,
                moderation,
                inline,
                mtu,
                bidirectional,
                sleeps,
                byAddress,
                verify,
                transport);
    }

    /** Says whether the follower polls for completions too, as it does not when it is only written to or read from. */
    public boolean bothEndsPoll() {
        return bidirectional || traffic.isAnswered() || traffic == Traffic.SEND;
    }

    /**
     * Returns how many requests share one completion: whole post lists that fit the send queue. The default is perftest's,
     * 100, or 1 for a single size above 8 KiB that is polled for.
     */
    int moderation(int size) {
        int automatic = postList > 1 || (size > 8192 && sizes.size() == 1 && !events) ? 1 : 100;
        int wanted = moderation == AUTOMATIC ? automatic : moderation;
        return postList * Math.min((wanted + postList - 1) / postList, txDepth / postList);
    }

    static void automaticOrWithin(String what, long value, long least, long most) {
        if (value != AUTOMATIC) {
            within(what, value, least, most);
        }
    }

    /** Throws if a value is out of range. */
    public static void within(String what, long value, long least, long most) {
        if (value < least || value > most) {
            throw new IllegalArgumentException(what + " must be "
                    + (least == most ? least + " here" : "from " + least + " to " + most) + ", not " + value);
        }
    }
}

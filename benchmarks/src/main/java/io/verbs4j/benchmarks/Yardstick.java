package io.verbs4j.benchmarks;

/** The functions of {@code yardstick.c}. */
final class Yardstick {
    static final String LIBRARY_PROPERTY = "yardstick";

    static {
        System.load(System.getProperty(LIBRARY_PROPERTY));
    }

    private Yardstick() {}

    static native long nothing(long a, long b, long c);

    static native long poll(long queuePair, int rounds);

    static native long write(long queuePair, long region, int bytes, int rounds, int batch);

    static native long sendInline(long queuePair, long region, int bytes, int rounds);

    static native long receive(long queuePair, long region, int bytes, int rounds);
}

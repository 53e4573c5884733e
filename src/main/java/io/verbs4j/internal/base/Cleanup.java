package io.verbs4j.internal.base;

import java.lang.ref.Cleaner;

/** The library's one {@link Cleaner}. Its thread ends when the library's class loader is collected. */
public final class Cleanup {
    private static final Cleaner CLEANER = Cleaner.create();

    private Cleanup() {}

    /** Runs an action once: when the object has become unreachable, or when the result is cleaned. */
    public static Cleaner.Cleanable register(Object object, Runnable action) {
        return CLEANER.register(object, action);
    }
}

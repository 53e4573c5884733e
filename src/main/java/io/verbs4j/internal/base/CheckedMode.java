package io.verbs4j.internal.base;

import org.jspecify.annotations.Nullable;

/** Extra checks for hunting bugs, switched on by {@code -Dverbs4j.checked=true}. They cost time and memory. */
public final class CheckedMode {
    public static final boolean ON = Boolean.getBoolean("verbs4j.checked");

    private CheckedMode() {}

    /** Returns the current stack in checked mode, else null. */
    public static @Nullable Throwable site(String what) {
        return ON ? new Throwable(what + ", by thread " + Thread.currentThread().getName()) : null;
    }
}

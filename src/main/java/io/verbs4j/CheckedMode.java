package io.verbs4j;

import org.jspecify.annotations.Nullable;

/** Extra checks for hunting bugs, switched on by {@code -Dverbs4j.checked=true}. They cost time and memory. */
final class CheckedMode {
    static final boolean ON = Boolean.getBoolean("verbs4j.checked");

    private CheckedMode() {}

    /** Returns the current stack in checked mode, else null. */
    static @Nullable Throwable site(String what) {
        return ON ? new Throwable(what + ", by thread " + Thread.currentThread().getName()) : null;
    }
}

package io.verbs4j.internal.com;

import io.verbs4j.model.RdmaException;
import java.util.Locale;

/** How one native library reports results. In each, only 0 is success. */
public interface Dialect {
    /** What a failed result says, for a program and for a person. */
    record Meaning(RdmaException.Reason reason, String text) {}

    /** Says whether a method's result means that its overlapped call has started. */
    boolean hasStarted(int result);

    /** Calls {@code GetOverlappedResult} without waiting. {@code scratch} has room for a byte count. No garbage. */
    int overlappedResult(long function, long object, long overlapped, long scratch);

    /** Says whether a failed cancel means that the driver has forgotten the object, and will end none of its calls. */
    boolean isForgotten(int result);

    Meaning meaning(int result, String call);

    default String message(int result, String call, String subject) {
        return String.format(
                Locale.ROOT, "%s failed for %s with 0x%08X: %s", call, subject, result, meaning(result, call).text);
    }

    default RdmaException failure(int result, String call, String subject) {
        return new RdmaException(meaning(result, call).reason, message(result, call, subject));
    }

    /** Allocates nothing unless it throws. */
    default void check(int result, Slot method, String subject) {
        if (result != 0) {
            throw failure(result, method.toString(), subject);
        }
    }
}

package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/**
 * The costly half of a handshake whose other half is on the hot path.
 *
 * <p>A thread that owns a batch or a poll writes its own flag and then reads the closer's; the closer does the reverse.
 * Each side would need a full fence between the two. The owner leaves its fence out, and the closer makes up for it.
 */
final class Rendezvous {
    private static final Duration PATIENCE = Duration.ofMillis(1);

    private Rendezvous() {}

    /**
     * Returns once the owner has left, or else has been fenced: all that it has written is visible, and all that it reads
     * from now on is fresh. The caller has raised its volatile flag.
     */
    static void with(BooleanSupplier ownerHasLeft) {
        long deadline = Deadline.after(PATIENCE);
        for (int attempt = 0; !ownerHasLeft.getAsBoolean(); attempt++) {
            if (Deadline.nanosLeft(deadline) < 0) {
                stopEveryThreadOnce();
                return;
            }
            Deadline.backOff(attempt);
        }
    }

    /** To walk the stacks, the JVM must synchronise with every thread, wherever it is. */
    @SuppressWarnings("ReturnValueIgnored")
    private static void stopEveryThreadOnce() {
        Thread.getAllStackTraces();
    }
}

package io.verbs4j.internal.concurrent;

import io.verbs4j.internal.base.SystemProperties;
import io.verbs4j.internal.os.ProcessBarrier;
import java.lang.invoke.VarHandle;

/**
 * A full fence for two threads, of which only the rare one pays.
 *
 * <p>A frequent thread, such as a poster, writes its own flag, calls {@link #light} and reads the closer's flag. A closer
 * writes its flag, calls {@link #heavy} and reads the poster's. At least one then sees the other's flag. The flags must be
 * accessed in opaque mode or stronger, so that the compiler keeps their order.
 */
public final class AsymmetricFence {
    /** Where the host has no process-wide barrier, both sides use an ordinary fence. */
    private static final boolean HAS_BARRIER =
            SystemProperties.isOn("verbs4j.processBarrier") && ProcessBarrier.register();

    private AsymmetricFence() {}

    public static void light() {
        if (!HAS_BARRIER) {
            VarHandle.fullFence();
        }
    }

    /** Takes a few microseconds, and allocates nothing. */
    public static void heavy() {
        VarHandle.fullFence();
        if (HAS_BARRIER) {
            ProcessBarrier.run();
        }
    }
}

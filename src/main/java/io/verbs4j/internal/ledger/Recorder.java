package io.verbs4j.internal.ledger;

import java.util.List;
import jdk.jfr.FlightRecorder;

/** The way to {@link FlightEvents}. It names no event class, since loading one would start much of Flight Recorder. */
public final class Recorder {
    private static final boolean AVAILABLE = hasModule("jdk.jfr");

    private Recorder() {}

    /** Says whether this JVM has one of the JDK's modules, and the library may use it. */
    public static boolean hasModule(String name) {
        return ModuleLayer.boot()
                .findModule(name)
                .filter(Recorder.class.getModule()::canRead)
                .isPresent();
    }

    /** Says whether anything has started Flight Recorder in this JVM. */
    public static boolean isRunning() {
        return AVAILABLE && FlightRecorder.isInitialized();
    }

    /** Makes any recording, even one that starts long after a leak, show who holds what, until the result is closed. */
    public static AutoCloseable publishSites() {
        return AVAILABLE ? FlightEvents.publishSites() : () -> {};
    }

    /** Records what the application never closed, as its parent is closed. Call it only if {@link #isRunning}. */
    public static void leaked(List<Site> sites) {
        sites.forEach(site -> FlightEvents.leaked(site.site(), site.count(), site.bytes(), site.stack()));
    }

    /** Records buffers that were never closed, of a pool that has no sites. Call it only if {@link #isRunning}. */
    public static void leaked(Origin pool, int buffers, long bytes) {
        FlightEvents.leaked("the pool built at " + pool.frame(0), buffers, bytes, pool.stack());
    }
}

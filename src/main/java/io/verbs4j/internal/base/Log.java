package io.verbs4j.internal.base;

import java.lang.System.Logger.Level;

/**
 * Writes to the logger {@code io.verbs4j}. It never throws, so a failure path can use it while memory is short. Such a path
 * keeps its message in a constant, since a literal takes heap when it is first used.
 */
public final class Log {
    private static final System.Logger LOGGER = System.getLogger("io.verbs4j");

    // Read in advance, since the first use of a level loads its class.
    private static final Level WARNING = Level.WARNING;
    private static final Level DEBUG = Level.DEBUG;

    private Log() {}

    public static void warning(String message, Throwable cause) {
        log(WARNING, message, cause);
    }

    public static void debug(String message, Throwable cause) {
        log(DEBUG, message, cause);
    }

    private static void log(Level level, String message, Throwable cause) {
        try {
            // The first message starts the logging system, and a class that fails to start stays unusable.
            Headroom.requireHeap();
            LOGGER.log(level, message, cause);
        } catch (RuntimeException | Error unlogged) {
            // The caller has work to finish, and there is nowhere left to report this.
        }
    }
}

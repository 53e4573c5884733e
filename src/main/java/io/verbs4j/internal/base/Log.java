package io.verbs4j.internal.base;

/** Writes to the logger {@code io.verbs4j}. It never throws, so a failure path can use it while memory is short. */
public final class Log {
    private static final System.Logger LOGGER = System.getLogger("io.verbs4j");

    private Log() {}

    public static void warning(String message, Throwable cause) {
        log(System.Logger.Level.WARNING, message, cause);
    }

    public static void debug(String message, Throwable cause) {
        log(System.Logger.Level.DEBUG, message, cause);
    }

    private static void log(System.Logger.Level level, String message, Throwable cause) {
        try {
            LOGGER.log(level, message, cause);
        } catch (RuntimeException | Error unlogged) {
            // The caller has work to finish, and there is nowhere left to report this.
        }
    }
}

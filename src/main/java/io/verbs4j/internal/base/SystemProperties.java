package io.verbs4j.internal.base;

import java.time.Duration;

/** Reads the library's system properties. */
public final class SystemProperties {
    private SystemProperties() {}

    /** Reads a time that is given in milliseconds. */
    public static Duration millis(String property, long fallback) {
        String text = System.getProperty(property, Long.toString(fallback)).strip();
        if (!text.matches("[0-9]{1,9}")) {
            throw new IllegalArgumentException(
                    "-D" + property + " must be a number of milliseconds, not \"" + text + "\"");
        }
        return Duration.ofMillis(Long.parseLong(text));
    }

    /** Reads a switch that is on unless it is {@code false}. */
    public static boolean isOn(String property) {
        return !"false".equalsIgnoreCase(System.getProperty(property));
    }
}

package io.verbs4j.internal.base;

/** Reads the library's system properties. */
public final class SystemProperties {
    private SystemProperties() {}

    /** Reads a switch that is on unless it is {@code false}. */
    public static boolean isOn(String property) {
        return !"false".equalsIgnoreCase(System.getProperty(property));
    }
}

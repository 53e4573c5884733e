package io.verbs4j.cli.doctor;

import java.util.List;

/**
 * The outcome of one check. Immutable.
 *
 * @param check what was looked at; scripts match on it
 * @param subject the device, port or file that it is about
 * @param fix sentences, and shell commands that start with {@link #PROMPT}
 */
public record Finding(String check, String subject, Status status, String message, List<String> fix) {
    static final String PROMPT = "$ ";

    /** How much a finding matters. */
    public enum Status {
        OK,
        /** Worth knowing, but no device fails because of it. */
        WARNING,
        /** It keeps a device from working. */
        PROBLEM
    }

    static Finding ok(String check, String subject, String message) {
        return new Finding(check, subject, Status.OK, message, List.of());
    }

    static Finding warning(String check, String subject, String message, String... fix) {
        return new Finding(check, subject, Status.WARNING, message, List.of(fix));
    }

    static Finding problem(String check, String subject, String message, String... fix) {
        return new Finding(check, subject, Status.PROBLEM, message, List.of(fix));
    }

    /** Makes a command that is safe to paste, whatever the names in it. */
    static String command(String template, String name) {
        boolean plain = name.matches("[\\w./:@+-]+");
        return PROMPT + template.replace("{}", plain ? name : "'" + name.replace("'", "'\\''") + "'");
    }
}

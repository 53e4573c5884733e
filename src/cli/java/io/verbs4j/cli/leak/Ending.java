package io.verbs4j.cli.leak;

import java.util.Locale;

/** How the leaking child ends. */
enum Ending {
    RETURN,
    EXIT,
    EXCEPTION,
    SIGTERM,
    HALT,
    KILL;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}

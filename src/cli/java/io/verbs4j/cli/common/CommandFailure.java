package io.verbs4j.cli.common;

import io.verbs4j.model.RdmaException;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Ends a command with one message on stderr and an exit status. */
public final class CommandFailure extends RuntimeException {
    public static final int FAILED = 1;
    public static final int BAD_USAGE = 2;

    private static final long serialVersionUID = 1;

    private final int status;

    /** The run failed. */
    public CommandFailure(String message) {
        this(FAILED, message, null);
    }

    /** The run failed. The cause shows under {@code --debug} only. */
    public CommandFailure(String message, @Nullable Throwable cause) {
        this(FAILED, message, cause);
    }

    private CommandFailure(int status, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.status = status;
    }

    /** The arguments are wrong. */
    public static CommandFailure usage(String message) {
        return new CommandFailure(BAD_USAGE, message, null);
    }

    /** Words any failure for the user. One that nobody foresaw keeps its class name. */
    public static String describe(Throwable failure) {
        boolean worded = failure instanceof CommandFailure
                || failure instanceof RdmaException
                || failure instanceof IllegalArgumentException
                || failure instanceof IllegalStateException
                || failure instanceof IOException;
        return worded ? Objects.requireNonNullElse(failure.getMessage(), failure.toString()) : failure.toString();
    }

    public int status() {
        return status;
    }
}

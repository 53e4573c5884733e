package io.verbs4j.model;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A failure of the device, the system or a peer. The message names the call, the object, the cause and the likely fix.
 * Misuse throws {@link IllegalArgumentException}, {@link IndexOutOfBoundsException} or {@link IllegalStateException}
 * instead.
 */
public class RdmaException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The kind of failure, for programs that react to it. */
    public enum Reason {
        /** A native library is missing or cannot be loaded. */
        NO_LIBRARY,
        /** There is no such device. */
        NO_DEVICE,
        /** The port is not active. */
        PORT_DOWN,
        /** The device failed or was removed. */
        DEVICE_REMOVED,
        /** The device lacks a capability. */
        UNSUPPORTED,
        /** The system forbids it. */
        PERMISSION_DENIED,
        /** More memory would be pinned than the budget or the system allows. */
        PIN_LIMIT,
        /** A buffer pool has reached its cap. */
        POOL_EXHAUSTED,
        /** The device or the system ran out of something else. */
        OUT_OF_RESOURCES,
        /** The device refused an argument. */
        INVALID_ARGUMENT,
        /** The object is still in use. */
        BUSY,
        /** Something already listens on the address. */
        ADDRESS_IN_USE,
        /** The device has no such address, or no route to it. */
        UNREACHABLE,
        /** Nothing listens on the address. */
        REFUSED,
        /** The peer turned the connection down. */
        REJECTED,
        /** The time allowed ran out. */
        TIMED_OUT,
        /** The object was closed while the operation was under way. */
        CLOSED,
        /** A posted request failed. */
        REQUEST_FAILED,
        /** Anything else. */
        OTHER
    }

    /** The kind of failure. */
    private final Reason reason;

    /** Creates an exception. */
    public RdmaException(Reason reason, String message) {
        this(reason, message, null);
    }

    /** Creates an exception with a cause. */
    @SuppressWarnings("exports") // see module-info
    public RdmaException(Reason reason, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.reason = reason;
    }

    /** Returns the kind of failure. */
    public final Reason reason() {
        return reason;
    }

    /** Says whether the same call may succeed later, with nothing changed on this side: whether to try again. */
    public boolean isTransient() {
        return switch (reason) {
            case PORT_DOWN, POOL_EXHAUSTED, OUT_OF_RESOURCES, BUSY, UNREACHABLE, REFUSED, TIMED_OUT -> true;
            default -> false;
        };
    }

    @Override
    public String getMessage() {
        return Objects.requireNonNullElse(super.getMessage(), reason.name());
    }
}

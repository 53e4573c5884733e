package io.verbs4j.internal.transport;

import io.verbs4j.model.ConnectionRejectedException;
import io.verbs4j.model.RdmaException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.util.concurrent.CompletionException;

/** Turns failures into the exceptions that code written for sockets expects. */
public final class Failures {
    private Failures() {}

    /** Returns a failure of a link as a new exception, with the caller's stack. */
    public static IOException again(IOException failure) {
        String message = failure.getMessage();
        return withCause(
                failure instanceof ProtocolException ? new ProtocolException(message) : new SocketException(message),
                failure);
    }

    static IOException ofConnect(Throwable failure) {
        Throwable cause =
                failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
        if (cause instanceof IOException known) {
            return known;
        }
        String message = cause.getMessage();
        if (cause instanceof ConnectionRejectedException rejected) {
            String reason = printable(rejected.privateData());
            message += reason.isEmpty() ? "" : ": " + reason;
        }
        boolean late = cause instanceof RdmaException rdma && rdma.reason() == RdmaException.Reason.TIMED_OUT;
        return withCause(late ? new SocketTimeoutException(message) : new ConnectException(message), cause);
    }

    static IOException ofBind(RdmaException cause) {
        return withCause(new BindException(cause.getMessage()), cause);
    }

    /** Sets the interrupt again, and returns the exception for it. */
    public static InterruptedIOException interrupted(String doing) {
        Thread.currentThread().interrupt();
        return new InterruptedIOException("interrupted while " + doing);
    }

    private static String printable(byte[] data) {
        StringBuilder text = new StringBuilder();
        for (int at = 0; at < data.length && data[at] >= ' ' && data[at] <= '~'; at++) {
            text.append((char) data[at]);
        }
        return text.toString();
    }

    private static IOException withCause(IOException exception, Throwable cause) {
        exception.initCause(cause);
        return exception;
    }
}

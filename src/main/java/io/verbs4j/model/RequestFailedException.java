package io.verbs4j.model;

import io.verbs4j.model.RdmaException.Reason;

/** A {@link RequestFailure} that a handler has thrown. */
public final class RequestFailedException extends RdmaException {
    private static final long serialVersionUID = 1;

    /** The first real error. */
    private final Status status;

    RequestFailedException(RequestFailure failure) {
        super(
                failure.cause() == Status.DEVICE_REMOVED ? Reason.DEVICE_REMOVED : Reason.REQUEST_FAILED,
                failure.message());
        status = failure.cause();
    }

    /** Returns what went wrong: for a request that was only flushed, the first real error of its queue pair. */
    public Status status() {
        return status;
    }
}

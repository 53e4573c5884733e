package io.verbs4j.model;

/** Why a request failed. Immutable, so it may be kept after the callback. */
public interface RequestFailure {
    /** Returns this request's own status. */
    Status status();

    /** Returns the first real error of the queue pair if this request was only flushed, else {@link #status()}. */
    Status cause();

    /** Returns the device's own error code, or 0. */
    long vendorCode();

    /** Returns a sentence that names the request, the queue, the cause and the likely fix. */
    String message();

    /** Returns the failure as an exception, for a handler that wants to throw. */
    default RequestFailedException toException() {
        return new RequestFailedException(this);
    }
}

package io.verbs4j;

import io.verbs4j.model.RequestFailedException;
import io.verbs4j.model.RequestFailure;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * Takes the outcome of requests: exactly one call for each request that a queue accepted, on the polling thread. It may
 * post and close, but not poll the same queue. If it throws, the exception leaves the poll, and the remaining
 * completions wait for the next one.
 */
public interface CompletionHandler {
    /** Takes a request that succeeded. */
    void onSuccess(Completion completion);

    /** Takes a request that failed. Only the completion's token, operation, buffer and queue pair mean anything. */
    void onFailure(Completion completion, RequestFailure failure);

    /**
     * Returns a handler that passes successes on, and throws each failure out of the poll as a
     * {@link RequestFailedException}.
     */
    static CompletionHandler throwing(Consumer<Completion> onSuccess) {
        Objects.requireNonNull(onSuccess);
        return new CompletionHandler() {
            @Override
            public void onSuccess(Completion completion) {
                onSuccess.accept(completion);
            }

            @Override
            public void onFailure(Completion completion, RequestFailure failure) {
                throw failure.toException();
            }
        };
    }
}

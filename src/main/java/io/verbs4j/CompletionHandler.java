package io.verbs4j;

import io.verbs4j.model.RequestFailure;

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
}

package io.verbs4j.message;

import io.verbs4j.internal.transport.Connector;
import io.verbs4j.internal.transport.Failures;
import io.verbs4j.internal.transport.Link;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Waits for a connect or an accept, and leaves no link without an owner when the wait is given up. */
final class LinkFutures {
    private LinkFutures() {}

    static Link await(CompletableFuture<Link> future, long nanos, String doing) throws IOException {
        try {
            try {
                return future.get(nanos, TimeUnit.NANOSECONDS);
            } catch (InterruptedException e) {
                future.completeExceptionally(Failures.interrupted(doing));
            } catch (TimeoutException e) {
                future.completeExceptionally(new SocketTimeoutException(
                        "timed out after " + TimeUnit.NANOSECONDS.toMillis(nanos) + " ms while " + doing));
            } catch (ExecutionException e) {
                // The join reports it.
            }
            return future.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // each outcome goes to the result
    static CompletableFuture<MessageChannel> channel(CompletableFuture<Link> future, MessageOptions options) {
        CompletableFuture<MessageChannel> result = new CompletableFuture<>();
        future.whenComplete((link, failure) -> {
            if (failure != null) {
                result.completeExceptionally(failure);
            } else if (!result.complete(new MessageChannel(link, options))) {
                Connector.cutOff(link);
            }
        });
        result.whenComplete((channel, failure) -> future.cancel(false));
        return result;
    }
}

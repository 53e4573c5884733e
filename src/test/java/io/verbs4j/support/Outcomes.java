package io.verbs4j.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.QueuePair;
import io.verbs4j.model.Operation;
import io.verbs4j.model.RequestFailure;
import java.util.ArrayList;
import java.util.List;

/** A handler that keeps a copy of every completion. */
public final class Outcomes implements CompletionHandler {
    /** The failure is null for a success. */
    public record Outcome(
            long token,
            Operation operation,
            long length,
            boolean hasImmediate,
            int immediate,
            QueuePair queuePair,
            RequestFailure failure) {
        public boolean succeeded() {
            return failure == null;
        }
    }

    private final List<Outcome> all = new ArrayList<>();
    private final List<Integer> invalidatedKeys = new ArrayList<>();

    /** Waits for exactly that many callbacks, and returns them. */
    public static List<Outcome> await(CompletionQueue queue, int count) throws InterruptedException {
        Outcomes outcomes = new Outcomes();
        while (outcomes.all.size() < count) {
            assertThat(queue.poll(outcomes, count - outcomes.all.size(), TestDevice.PATIENCE))
                    .as("waiting for %d completions, after %s", count, outcomes.all)
                    .isPositive();
        }
        return outcomes.all;
    }

    /** Waits for that many callbacks, which must all be successes. */
    public static List<Outcome> awaitSuccess(CompletionQueue queue, int count) throws InterruptedException {
        List<Outcome> outcomes = await(queue, count);
        assertThat(outcomes).allMatch(Outcome::succeeded);
        return outcomes;
    }

    public List<Outcome> all() {
        return all;
    }

    @Override
    public void onSuccess(Completion completion) {
        if (completion.hasInvalidatedKey()) {
            invalidatedKeys.add(completion.invalidatedKey());
        }
        onFailure(completion, null);
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        all.add(new Outcome(
                completion.token(),
                completion.operation(),
                completion.length(),
                completion.hasImmediate(),
                completion.immediate(),
                completion.hasQueuePair() ? completion.queuePair() : null,
                failure));
    }

    public List<Integer> invalidatedKeys() {
        return invalidatedKeys;
    }
}

package io.verbs4j.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.model.RequestFailure;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Reads completions inside their callbacks, for what {@link Outcomes} does not keep. */
public final class Readings {
    private Readings() {}

    /** Returns what a function makes of each of the next completions, failed or not. */
    public static <T> List<T> await(CompletionQueue queue, int count, Function<Completion, T> reader)
            throws InterruptedException {
        List<T> found = new ArrayList<>();
        CompletionHandler handler = new CompletionHandler() {
            @Override
            public void onSuccess(Completion completion) {
                found.add(reader.apply(completion));
            }

            @Override
            public void onFailure(Completion completion, RequestFailure failure) {
                onSuccess(completion);
            }
        };
        while (found.size() < count) {
            assertThat(queue.poll(handler, count - found.size(), TestDevice.PATIENCE))
                    .isPositive();
        }
        return found;
    }
}

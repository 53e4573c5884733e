package io.verbs4j.soft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.Rig;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Random changes of state, against the InfiniBand rules and the device's own answer. */
final class StateMachineTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void everyRequestHasOneCallbackWhateverTheStates(int seed) throws Exception {
        Random random = new Random(seed);
        try (Rig rig = new Rig()) {
            QueuePair pair = rig.near;
            RegisteredBuffer buffer = rig.buffer(8, Access.REMOTE_WRITE);
            Outcomes outcomes = new Outcomes();
            List<Long> accepted = new ArrayList<>();
            for (long token = 0; token < 500; token++) {
                long mine = token;
                QueuePairState state = pair.state();
                boolean unconnected = state == QueuePairState.RESET || state == QueuePairState.INIT;
                switch (random.nextInt(9)) {
                    case 0 -> pair.modify(QueuePairAttributes.of(QueuePairState.RESET));
                    case 1 ->
                        allowed(
                                state != QueuePairState.RESET,
                                () -> pair.modify(QueuePairAttributes.of(QueuePairState.ERROR)));
                    case 2, 3 -> allowed(unconnected, () -> pair.connect(pair.endpoint()));
                    case 4, 5 -> allowed(!unconnected, () -> note(pair.sends().send(mine, buffer), mine, accepted));
                    case 6, 7 ->
                        allowed(
                                state != QueuePairState.RESET,
                                () -> note(pair.receives().receive(mine, buffer), mine, accepted));
                    default -> rig.nearCompletions.poll(outcomes, 1 + random.nextInt(10));
                }
                pair.sends().submit();
                pair.receives().submit();
            }
            pair.close();
            rig.nearCompletions.poll(outcomes, 1);
            while (rig.nearCompletions.poll(outcomes, 64) > 0) {}

            assertThat(outcomes.all())
                    .anyMatch(Outcome::succeeded)
                    .map(Outcome::token)
                    .containsExactlyInAnyOrderElementsOf(accepted);
        }
    }

    private static void note(boolean staged, long token, List<Long> accepted) {
        if (staged) {
            accepted.add(token);
        }
    }

    private static void allowed(boolean allowed, Runnable step) {
        if (allowed) {
            step.run();
        } else {
            assertThatIllegalStateException().isThrownBy(step::run);
        }
    }
}

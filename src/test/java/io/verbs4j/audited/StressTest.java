package io.verbs4j.audited;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Stress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** {@code -Dverbs4j.test.stressSeconds=600} makes it a long run, and {@code -Dverbs4j.test.seed} another. */
final class StressTest {
    @Test
    void noCallbackIsLostOrDoubledAndNothingCrashesOrHangs() throws Exception {
        long seconds = Long.getLong("verbs4j.test.stressSeconds", 5);
        try (ChildJvm child = new ChildJvm(
                List.of("-XX:TieredStopAtLevel=4"),
                Map.of(),
                Stress.class,
                System.getProperty("verbs4j.test.seed", "1"),
                Long.toString(seconds))) {
            child.process().waitFor(seconds, TimeUnit.SECONDS);
            ChildJvm.Result result = child.finish();

            System.out.print(result.out());
            assertThat(result.status()).as("%s", result).isZero();
            assertThat(result.err()).isEmpty();
        }
    }
}

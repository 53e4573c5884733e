package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.QueueCounters;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Rig;
import org.junit.jupiter.api.Test;

final class CountersTest {
    @Test
    void eachQueueCountsItsRequestsBytesAndFailures() throws Exception {
        try (Rig rig = new Rig()) {
            RegisteredBuffer buffer = rig.random(64);
            rig.receive(0, buffer, 32, 32);
            rig.receive(1, buffer, 32, 32);
            rig.run(new SendRequest().send().add(buffer, 0, 20));
            Outcomes.awaitSuccess(rig.farCompletions, 1);
            rig.far.close();
            Outcomes.await(rig.farCompletions, 1);
            assertThat(rig.near.sends().counters()).isEqualTo(new QueueCounters(1, 20, 0));
            assertThat(rig.far.receives().counters()).isEqualTo(new QueueCounters(2, 20, 1));
            assertThatThrownBy(() -> rig.device.counters(0)).isInstanceOf(IllegalArgumentException.class);
        }
    }
}

package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.model.Access;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Rig;
import org.junit.jupiter.api.Test;

final class SendReceiveTest {
    @Test
    void aSendArrives() throws InterruptedException {
        try (Rig rig = new Rig()) {
            var buffer = rig.buffer(16, Access.LOCAL_WRITE);
            rig.far.receives().receive(1, buffer, 8, 8);
            rig.far.receives().submit();
            rig.near.sends().send(2, buffer, 0, 8);
            rig.near.sends().submit();
            assertThat(Outcomes.awaitSuccess(rig.farCompletions, 1).get(0).length())
                    .isEqualTo(8);
        }
    }
}

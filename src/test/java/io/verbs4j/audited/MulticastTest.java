package io.verbs4j.audited;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Gid;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Delivery to a group. Soft-RoCE sends such packets only to the network, and the test guest has none. */
final class MulticastTest {
    @Test
    void aGroupReachesItsMembersUntilTheyDetach() throws Exception {
        try (Rig rig = new Rig()) {
            TestDevice.assumeCapability(rig.device, Capability.MULTICAST);
            Gid group = Gid.of(HexFormat.of().parseHex("ff0e0000000000000000000000001234"));
            RegisteredBuffer buffer = rig.buffer(8, Access.LOCAL_WRITE);
            QueuePairBuilder members = rig.domain.queuePair(rig.farCompletions).type(QueuePairType.UD);
            QueuePair sender = rig.domain
                    .queuePair(rig.nearCompletions)
                    .type(QueuePairType.UD)
                    .build();
            QueuePair stays = members.build();
            QueuePair leaves = members.build();
            for (QueuePair member : List.of(stays, leaves)) {
                member.attachMulticast(group, 0);
                member.receives().receive(1, buffer);
                member.receives().receive(2, buffer);
                member.receives().submit();
            }
            SendRequest toAll = new SendRequest().send().to(sender.newMulticastHandle(group, 0));

            sender.sends().stage(0, toAll);
            sender.sends().submit();
            assertThat(Outcomes.awaitSuccess(rig.farCompletions, 2))
                    .map(Outcome::queuePair)
                    .containsExactlyInAnyOrder(stays, leaves);
            leaves.detachMulticast(group, 0);
            sender.sends().stage(0, toAll);
            sender.sends().submit();
            assertThat(Outcomes.awaitSuccess(rig.farCompletions, 1).get(0).queuePair())
                    .isSameAs(stays);
            assertThat(rig.farCompletions.poll(new Outcomes(), 1, Duration.ofMillis(50)))
                    .isZero();
        }
    }
}

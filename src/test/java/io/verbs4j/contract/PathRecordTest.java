package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.Gid;
import io.verbs4j.model.PathRecord;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.support.Rig;
import org.junit.jupiter.api.Test;

/** A path record sets up a queue pair. No test device has an administrator, so the record is written here. */
final class PathRecordTest {
    private static PathRecord path(Gid from, Gid to, int lid, int partitionKey) {
        return new PathRecord(from, lid, to, lid, partitionKey, 0, 512, 3, 17, 5, 32, 0);
    }

    @Test
    void aQueuePairFollowsAPathThatFitsAndRefusesOthers() throws Exception {
        try (Rig rig = new Rig()) {
            assumeTrue(rig.device.supports(Capability.CONNECT_BY_ENDPOINT), "lacks CONNECT_BY_ENDPOINT");
            assumeTrue(rig.device.supports(Capability.PARTITION_KEYS), "lacks PARTITION_KEYS");
            rig.near.modify(QueuePairAttributes.of(QueuePairState.RESET));
            rig.far.modify(QueuePairAttributes.of(QueuePairState.RESET));
            Endpoint peer = rig.far.endpoint();
            Gid gid = peer.gid();
            int lid = peer.lid();
            int key = rig.device.partitionKey(rig.near.port(), 0);

            assertThatIllegalArgumentException()
                    .isThrownBy(() -> rig.near.connect(peer, path(gid, Gid.NONE, lid + 1, key)))
                    .withMessageContaining("the path leads to");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> rig.near.connect(peer, path(Gid.NONE, gid, lid, key)))
                    .withMessageContaining("the path starts at");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> rig.near.connect(peer, path(gid, gid, lid, 0x8123)))
                    .withMessageContaining("P_Key 0x8123 is not in the table");
            QueuePair tuned =
                    rig.domain.queuePair(rig.nearCompletions).serviceLevel(2).build();
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> tuned.connect(peer, path(gid, gid, lid, key)))
                    .withMessageContaining("serviceLevel(2), but the path has 0");

            rig.near.connect(peer, path(gid, gid, lid, key));
            rig.far.connect(rig.near.endpoint(), path(gid, gid, lid, key));
            QueuePairAttributes set = rig.near.query();
            assertThat(set.get(QueuePairAttribute.MTU)).contains(512);
            assertThat(set.get(QueuePairAttribute.ACK_TIMEOUT)).contains(18);
            // On RoCE the kernel takes the hop limit from the IP route, so a query would not show ours.
            assertThat(rig.near.settings().get(QueuePairAttribute.PATH).orElseThrow())
                    .returns(5, AddressVector::hopLimit)
                    .returns(32, AddressVector::trafficClass);
            RegisteredBuffer source = rig.random(2000);
            RegisteredBuffer target = rig.buffer(2000, Access.REMOTE_WRITE);
            rig.run(new SendRequest().write(target.remote(), 0).add(source, 0, 2000));
            assertThat(target.getLong(1992)).isEqualTo(source.getLong(1992));
        }
    }
}

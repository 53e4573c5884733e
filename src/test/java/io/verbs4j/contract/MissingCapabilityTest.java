package io.verbs4j.contract;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.CompletionQueue;
import io.verbs4j.DatagramService;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.Rig;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Each extended verb says which capability it needs, exactly where the device lacks that. */
final class MissingCapabilityTest {
    private interface Use {
        void run() throws Exception;
    }

    private final Rig rig = new Rig();

    @AfterEach
    void close() {
        rig.close();
    }

    /** A device that has the capability may find fault with the arguments, but never with itself. */
    private void check(Capability needed, Use use) {
        Throwable thrown = catchThrowable(use::run);
        if (rig.device.supports(needed)) {
            assertThat(thrown instanceof RdmaException e && e.reason() == RdmaException.Reason.UNSUPPORTED)
                    .as("%s: %s", needed, thrown)
                    .isFalse();
        } else {
            assertThat(thrown)
                    .hasMessage(rig.device.name() + " lacks the capability " + needed)
                    .isInstanceOfSatisfying(
                            RdmaException.class,
                            e -> assertThat(e.reason()).isEqualTo(RdmaException.Reason.UNSUPPORTED));
        }
    }

    @Test
    void eachFeatureNamesItsCapability() {
        ProtectionDomain domain = rig.domain;
        CompletionQueue completions = rig.nearCompletions;
        RemoteBuffer remote = RemoteBuffer.of(8, 8, 1);
        InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 7471);
        long pinned = PinnedMemory.pinnedBytes();
        assertThat(rig.device.supports(Capability.RELIABLE_CONNECTIONS)).isTrue();
        check(
                Capability.ATOMIC_WRITE,
                () -> domain.queuePair(completions).atomicWrites().build());
        check(Capability.ATOMIC_WRITE, () -> rig.near.sends().atomicWrite(0, remote, 0, 1));
        check(Capability.ATOMIC_WRITE, () -> rig.near.sends().stage(0, new SendRequest().atomicWrite(remote, 0, 1)));
        check(Capability.COMPLETION_TIMESTAMPS, () -> rig.device.newTimestampedCompletionQueue(8));
        check(Capability.COMPLETION_TIMESTAMPS, rig.device::clock);
        check(Capability.EVENT_MODERATION, () -> completions.moderate(2, Duration.ofNanos(1)));
        check(
                Capability.ON_DEMAND_PAGING,
                () -> domain.allocate(8, Access.ON_DEMAND).close());
        check(
                Capability.ON_DEMAND_PAGING,
                () -> domain.bufferPool(1 << 20).access(Access.ON_DEMAND).build());
        check(Capability.PREFETCH, () -> {
            try (MemoryRegion region = domain.allocate(8)) {
                region.prefetch(0, 8);
            }
        });
        check(
                Capability.IMPLICIT_REGIONS,
                () -> domain.unsafeRegisterAddressSpace("all").close());
        check(Capability.DMA_BUF, () -> domain.registerDmaBuf("gpu", Integer.MAX_VALUE, 0, 8));
        check(Capability.DATAGRAMS_BY_ADDRESS, () -> DatagramService.publish(rig.near, address));
        check(Capability.DATAGRAMS_BY_ADDRESS, () -> DatagramService.lookUp(rig.near, address, PATIENCE));
        if (rig.device.supports(Capability.SHARED_QUEUES)) {
            check(
                    Capability.SHARED_QUEUE_RESIZE,
                    () -> domain.sharedReceiveQueue(completions).maxDepth(128).build());
            check(
                    Capability.SHARED_QUEUE_RESIZE,
                    () -> domain.sharedReceiveQueue(completions).build().resize(8));
        }
        assertThat(rig.near.sends().outstanding()).isZero();
        assertThat(PinnedMemory.pinnedBytes()).isEqualTo(pinned);
        assertThat(PinnedMemory.unpinnedRegions()).isEmpty();
    }
}

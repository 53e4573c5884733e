package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.verbs4j.BufferPool;
import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.Status;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Footprint;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import io.verbs4j.testing.LeakCheck;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Closing, in any order and with anything in flight. */
final class LifetimeTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8})
    void everyOrderOfClosingLeavesNothing(int seed) throws Exception {
        long objects = TestBackEnd.CURRENT.objects();
        LeakCheck.run(() -> {
            Rig rig = new Rig();
            RegisteredBuffer buffer = rig.buffer(100, Access.LOCAL_WRITE);
            BufferPool pool = rig.domain.bufferPool(1 << 20).build();
            RegisteredBuffer pooled = pool.allocate(100);
            rig.near.receives().receive(1, buffer);
            rig.near.receives().submit();
            rig.receive(3, buffer, 0, 100);
            rig.near.sends().send(2, pooled);
            rig.near.sends().submit();
            List<AutoCloseable> all = new ArrayList<>(List.of(
                    rig.device,
                    rig.domain,
                    rig.nearCompletions,
                    rig.farCompletions,
                    rig.near,
                    rig.far,
                    buffer,
                    pool,
                    pooled));
            all.addAll(List.copyOf(all));
            Collections.shuffle(all, new Random(seed));
            for (AutoCloseable each : all) {
                try {
                    each.close();
                } catch (RdmaException lost) {
                    // The send is lost if its receiver is closed before it arrives.
                    assertThat(lost.reason()).isEqualTo(Reason.REQUEST_FAILED);
                }
            }
        });
        assertThat(TestBackEnd.CURRENT.objects()).isEqualTo(objects);
    }

    @Test
    void closingAQueuePairGivesEachOutstandingRequestOneCallback() throws Exception {
        try (Rig rig = new Rig()) {
            RegisteredBuffer buffer = rig.buffer(8, Access.LOCAL_WRITE);
            rig.near.receives().receive(1, buffer);
            rig.near.receives().submit();
            rig.near.sends().send(2, buffer);
            if (rig.device.supports(Capability.RNR_RETRY)) {
                rig.near.sends().submit(); // it waits for a receive that never comes
            }
            rig.near.sends().send(3, buffer);
            rig.near.close();

            assertThat(rig.near.sends().send(4, buffer)).isFalse();
            rig.near.sends().submit();
            List<Outcome> outcomes = Outcomes.await(rig.nearCompletions, 3);
            assertThat(outcomes)
                    .noneMatch(Outcome::succeeded)
                    .map(Outcome::token)
                    .containsExactlyInAnyOrder(1L, 2L, 3L);
            assertThat(rig.nearCompletions.poll(new Outcomes(), 1)).isZero();
        }
    }

    @Test
    void aReceiveIntoAClosedRegionFailsAndSaysSo() throws Exception {
        try (Rig rig = new Rig()) {
            MemoryRegion region = rig.domain.allocate("inbox", 8, Access.LOCAL_WRITE);
            ByteBuffer view = region.buffer().view();
            rig.receive(1, region.buffer(), 0, 8);
            region.close();

            rig.refuse(
                    new SendRequest().send().add(rig.random(8), 0, 8),
                    Status.REMOTE_OPERATION_ERROR,
                    Status.REMOTE_ACCESS_ERROR);
            assertThat(Outcomes.await(rig.farCompletions, 1).get(0).failure().message())
                    .contains("\"inbox\"", "closed while it was in flight");
            assertThat(view.getLong(0)).isZero();
        }
    }

    @Test
    void aStaleViewReadsZerosAndCannotCrash() {
        ByteBuffer view;
        try (Device device = TestDevice.open()) {
            RegisteredBuffer buffer =
                    device.newProtectionDomain().allocate(1 << 20).buffer();
            buffer.putLong(4096, -1);
            view = buffer.view().slice(4096, 64).duplicate();
            buffer.close();
            assertThatIllegalStateException()
                    .isThrownBy(() -> buffer.getLong(0))
                    .withMessageContaining("closed");
        }
        System.gc();
        System.gc();

        assertThat(view.getLong(0)).isZero();
        assertThat(view.putLong(8, 5).getLong(8)).isEqualTo(5);
    }

    @Test
    void aCallersOwnMemoryIsUsedInPlaceAndLeftAlone() throws Exception {
        ByteBuffer own =
                ByteBuffer.allocateDirect(32).order(ByteOrder.LITTLE_ENDIAN).putLong(8, 42);
        try (Rig rig = new Rig()) {
            RegisteredBuffer source =
                    rig.domain.register(own.position(8).asReadOnlyBuffer()).buffer();
            RegisteredBuffer target = rig.domain
                    .unsafeRegister("raw", source.address() + 8, 8, Access.REMOTE_WRITE)
                    .buffer();
            rig.run(new SendRequest().write(target.remote(), 0).add(source, 0, 8));

            assertThatIllegalArgumentException()
                    .isThrownBy(() -> rig.domain.register(ByteBuffer.allocate(8)))
                    .withMessageContaining("heap");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> rig.domain.register(own.asReadOnlyBuffer(), Access.LOCAL_WRITE));
            assertThatThrownBy(() -> rig.domain.unsafeRegister("unmapped", 4096, 4096, Access.LOCAL_WRITE))
                    .isInstanceOf(RdmaException.class);
        }
        assertThat(own.getLong(16)).isEqualTo(42);
    }

    @ParameterizedTest
    @ValueSource(longs = {0, -1, (1L << 47) + 1, Long.MAX_VALUE})
    void anImpossibleRegionIsRefusedNotCutShort(long size) {
        try (Device device = TestDevice.open()) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> device.newProtectionDomain().allocate(size))
                    .withMessageContaining("not " + size);
        }
    }

    @Test
    void aPooledBufferClosedInFlightIsLentAgainOnlyAfterItsCallback() throws Exception {
        try (Rig rig = new Rig()) {
            BufferPool pool = rig.domain.bufferPool(4096).build();
            RegisteredBuffer only = pool.allocate(4096);
            rig.receive(1, only, 0, 4096);
            only.close();
            assertThat(pool.tryAllocate(4096)).isEmpty();

            rig.run(new SendRequest().send());
            assertThat(pool.tryAllocate(4096)).isEmpty();
            Outcomes.awaitSuccess(rig.farCompletions, 1);
            assertThat(pool.allocate(4096).address()).isEqualTo(only.address());
            assertThatIllegalStateException().isThrownBy(() -> only.getByte(0));
            assertThatIllegalStateException().isThrownBy(() -> rig.near.sends().send(0, only));
        }
    }

    @Test
    void theLedgerCountsAsTheDeviceDoesAfterEachStep() throws Exception {
        Random random = new Random(3);
        ByteBuffer memory = ByteBuffer.allocateDirect(256 << 10);
        List<MemoryRegion> live = new ArrayList<>();
        try (Device device = TestDevice.open()) {
            ProtectionDomain domain = device.newProtectionDomain();
            long difference = TestBackEnd.CURRENT.pinnedBytes() - PinnedMemory.pinnedBytes();
            for (int step = 0; step < 200; step++) {
                int start = random.nextInt(memory.capacity() - 1);
                int size = 1 + random.nextInt(Math.min(memory.capacity() - start, 1 << random.nextInt(17)));
                switch (live.isEmpty() ? 0 : random.nextInt(5)) {
                    case 0, 1 -> live.add(domain.register(memory.slice(start, size), Access.LOCAL_WRITE));
                    case 2 -> live.add(domain.allocate(size));
                    default -> live.remove(random.nextInt(live.size())).close();
                }
                assertThat(PinnedMemory.pinnedBytes() + difference)
                        .as("step %d", step)
                        .isEqualTo(TestBackEnd.CURRENT.pinnedBytes());
            }
            assertThat(live).isNotEmpty();
        }
    }

    @Test
    void openingAndClosingLeaksNothing() throws Exception {
        new Rig().close();
        Footprint before = Footprint.now();
        for (int cycle = 0; cycle < TestDevice.repeats(1000); cycle++) {
            try (Rig rig = new Rig()) {
                rig.buffer(1);
            }
        }
        before.awaitReturn();
    }

    @Test
    void refusedConnectsLeakNothing() throws Exception {
        try (ConnectionRig rig = new ConnectionRig()) {
            InetSocketAddress dead = rig.deadAddress();
            Footprint before = Footprint.now();
            for (int attempt = 0; attempt < TestDevice.repeats(10_000); attempt++) {
                try (QueuePair client = rig.newClient()) {
                    assertThat(catchThrowableOfType(
                                            RdmaException.class, () -> client.connect(dead, ConnectionRig.PATIENT))
                                    .reason())
                            .isEqualTo(Reason.REFUSED);
                }
            }
            assertThat(TestBackEnd.CURRENT.objects()).isEqualTo(before.objects());
            assertThat(PinnedMemory.pinnedBytes()).isEqualTo(before.ledgerBytes());
            assertThat(Footprint.now().descriptors()).isLessThanOrEqualTo(before.descriptors());
        }
    }
}

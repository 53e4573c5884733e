package io.verbs4j.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.verbs4j.BufferPool;
import io.verbs4j.Device;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.TestDevice;
import io.verbs4j.testing.SoftwareDevice;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

final class BufferPoolTest {
    private static final long CAP = 1 << 20;

    private final Device device = TestDevice.open();
    private final ProtectionDomain domain = device.newProtectionDomain();
    private final BufferPool pool = domain.bufferPool(CAP).build();

    @AfterEach
    void close() {
        device.close();
    }

    @Test
    void aSlotFitsItsBufferAndWastesLittle() {
        BufferPool huge = domain.bufferPool(1L << 31).build();
        Random random = new Random(1);
        for (int draw = 0; draw < 10_000; draw++) {
            long length = random.nextLong(1L << random.nextInt(31));
            assertThat(huge.slotSize(length)).isBetween(length, length + Math.max(64, length / 4));
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> pool.allocate(CAP + 1))
                .withMessageContaining("cap");
        assertThatIllegalArgumentException().isThrownBy(() -> pool.allocate(-1));
    }

    @Test
    void threadsNeverShareASlotOrPassTheCap() throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(4);
        List<Future<?>> borrowers = LongStream.range(0, 4)
                .<Future<?>>mapToObj(seed -> threads.submit(() -> borrow(seed)))
                .toList();
        threads.shutdown();
        for (Future<?> borrower : borrowers) {
            ConnectionRig.await(borrower);
        }

        assertThat(pool.lentBuffers()).isZero();
        assertThat(pool.trim()).isPositive();
        assertThat(List.of(pool.pinnedBytes(), SoftwareDevice.pinnedBytes())).containsOnly(0L);
    }

    private void borrow(long seed) {
        Random random = new Random(seed);
        Map<RegisteredBuffer, Long> held = new LinkedHashMap<>();
        for (int step = 0; step < 30_000; step++) {
            if (held.size() < 20 && random.nextBoolean()) {
                pool.tryAllocate(16 + random.nextInt(1 << random.nextInt(17))).ifPresent(buffer -> {
                    held.put(buffer, random.nextLong());
                    buffer.putLong(0, held.get(buffer));
                    buffer.putLong(buffer.length() - 8, held.get(buffer));
                });
            } else if (!held.isEmpty()) {
                try (RegisteredBuffer oldest = held.keySet().iterator().next()) {
                    assertThat(List.of(oldest.getLong(0), oldest.getLong(oldest.length() - 8)))
                            .containsOnly(held.remove(oldest));
                }
            }
            if (step % 1000 == 0) {
                pool.trim();
            }
            assertThat(pool.pinnedBytes()).isLessThanOrEqualTo(CAP);
        }
        held.keySet().forEach(RegisteredBuffer::close);
    }

    @Test
    void aFullPoolNamesWhoFilledIt() {
        BufferPool recorded = domain.bufferPool(CAP).name("cache").recordSites().build();
        RdmaException refusal = catchThrowableOfType(
                RdmaException.class, () -> IntStream.range(0, 17).forEach(count -> recorded.allocate(64 << 10)));

        assertThat(refusal.reason()).isEqualTo(Reason.POOL_EXHAUSTED);
        assertThat(refusal).hasMessageContainingAll("\"cache\"", "16 buffers", "BufferPoolTest.java");
        assertThat(recorded.sites()).singleElement().matches(site -> site.bytes() == CAP);
    }

    @Test
    void anOnDemandPoolKeepsToItsCapAndFreesIdleSlabs() {
        TestDevice.assumeCapability(device, Capability.ON_DEMAND_PAGING);
        BufferPool lazy = domain.bufferPool(CAP).access(Access.ON_DEMAND).build();

        try (RegisteredBuffer all = lazy.allocate(CAP)) {
            assertThat(lazy.tryAllocate(all.length())).isEmpty();
            assertThat(lazy.pinnedBytes()).isZero();
        }

        assertThat(lazy.trim()).isEqualTo(CAP);
        assertThat(PinnedMemory.unpinnedRegions()).isEmpty();
    }

    @Test
    void idleSlabsMakeRoomForAnotherSize() {
        IntStream.range(0, 16)
                .mapToObj(count -> pool.allocate(64 << 10))
                .toList()
                .forEach(RegisteredBuffer::close);

        assertThat(pool.allocate(CAP).length()).isEqualTo(CAP);
    }

    @Test
    void aClosedBufferThrowsEvenWhenItsSlotIsLentAgain() {
        RegisteredBuffer first = pool.allocate(100);
        first.close();
        RegisteredBuffer second = pool.allocate(100);
        first.close();

        assertThat(second.address()).isEqualTo(first.address());
        assertThatIllegalStateException().isThrownBy(() -> first.putByte(0, (byte) 1));
        assertThatThrownBy(() -> second.getByte(100)).isInstanceOf(IndexOutOfBoundsException.class);
        assertThatIllegalStateException().isThrownBy(second::remote).withMessageContaining("no remote right");
        assertThat(pool.lentBuffers()).isOne();
        pool.close();
        assertThatIllegalStateException().isThrownBy(() -> second.getByte(0));
    }

    /** Fills a pool with buffers of a size, and closes all but one in each so many. */
    private static void leaveSurvivors(BufferPool of, int size, int stride) {
        List<RegisteredBuffer> burst = Stream.generate(() -> of.unsafeAllocate(size))
                .limit(of.maxBytes() / size)
                .toList();
        IntStream.range(0, burst.size())
                .filter(at -> at % stride != 0)
                .forEach(at -> burst.get(at).close());
    }

    @Test
    void aFewSurvivorsOfABurstLeaveRoomForALargeBuffer() {
        BufferPool large = domain.bufferPool(64 << 20).build();
        leaveSurvivors(large, 16 << 10, 64);

        assertThat(large.unsafeAllocate(48 << 20).length()).isEqualTo(48 << 20);
        assertThat(large.pinnedBytes()).isLessThanOrEqualTo(large.maxBytes());
    }

    @Test
    void aRefusalNamesFragmentationOnlyIfThatIsTheCause() {
        leaveSurvivors(pool, 1024, 4);
        assertThatThrownBy(() -> pool.allocate(CAP / 2)).hasMessageContaining("fragmented");
        assertThatThrownBy(() -> pool.allocate(CAP)).hasMessageNotContaining("fragmented");
    }

    @Test
    void waitingAllocationsAreServedInOrderAndACancelledOneTakesNothing() throws Exception {
        RegisteredBuffer all = pool.allocate(CAP);
        CompletableFuture<RegisteredBuffer> cancelled = pool.allocateAsync(CAP);
        CompletableFuture<RegisteredBuffer> large = pool.allocateAsync(CAP);
        CompletableFuture<RegisteredBuffer> small = pool.allocateAsync(64);
        cancelled.cancel(false);
        assertThat(large).isNotDone();

        all.close();
        try (RegisteredBuffer served = ConnectionRig.await(large)) {
            assertThat(served.length()).isEqualTo(CAP);
            assertThat(small).isNotDone();
        }
        ConnectionRig.await(small).close();
        assertThat(pool.lentBuffers()).isZero();
    }

    @Test
    void aWaitingAllocationGetsASlotThatOnlyTheCollectorCanFree() throws Exception {
        List<ByteBuffer> views = new ArrayList<>();
        try (RegisteredBuffer all = pool.allocate(CAP)) {
            views.add(all.view());
        }
        assertThat(pool.tryAllocate(CAP)).isEmpty();
        CompletableFuture<RegisteredBuffer> waiting = pool.allocateAsync(CAP);
        assertThat(views).hasSize(1);
        views.clear();

        assertThat(ConnectionRig.await(waiting).length()).isEqualTo(CAP);
    }

    @Test
    void theCloseOfThePoolFailsWhatWaits() {
        pool.allocate(CAP);
        CompletableFuture<RegisteredBuffer> waiting = pool.allocateAsync(1);
        domain.close();

        assertThat(waiting)
                .failsWithin(TestDevice.PATIENCE)
                .withThrowableThat()
                .withCauseInstanceOf(IllegalStateException.class);
    }
}

package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.BufferPool;
import io.verbs4j.CompletionQueue;
import io.verbs4j.MemoryWindow;
import io.verbs4j.PinnedMemory;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.Status;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Once a pooled buffer is closed, nothing of its loan reaches the slot's next user. */
final class LoanTest {
    private static final int PAGE = 4096;
    private static final long THEIRS = 0x5ec2e75ec2e7L;

    private final Rig rig = new Rig();

    /** It has one slot of a page, so the next loan can only be of the same memory. */
    private final BufferPool single = pool(PAGE);

    @AfterEach
    void close() {
        rig.close();
    }

    private BufferPool pool(long cap) {
        return rig.domain
                .bufferPool(cap)
                .access(Access.REMOTE_READ, Access.REMOTE_WRITE)
                .build();
    }

    private static byte[] filled(int length, int value) {
        byte[] bytes = new byte[length];
        Arrays.fill(bytes, (byte) value);
        return bytes;
    }

    @Test
    void aPeerGetsZerosWhereTheLastUserLeftBytes() throws Exception {
        try (RegisteredBuffer earlier = single.allocate(PAGE)) {
            earlier.putBytes(0, filled(PAGE, 0x5a));
        }
        try (RegisteredBuffer raw = single.unsafeAllocate(PAGE)) {
            assertThat(raw.getBytes(0, PAGE)).containsOnly(0x5a);
        }
        RegisteredBuffer inbox = rig.random(PAGE);
        rig.receive(1, inbox, 0, PAGE);
        try (RegisteredBuffer message = single.allocate(PAGE)) {
            message.putLong(0, 42);
            rig.run(new SendRequest().send().add(message, 0, PAGE));
        }
        Outcomes.awaitSuccess(rig.farCompletions, 1);

        assertThat(inbox.getLong(0)).isEqualTo(42);
        assertThat(inbox.getBytes(8, PAGE - 8)).containsOnly(0);
    }

    @Test
    void everySafeWayOfLendingZeroes() throws Exception {
        List<Callable<RegisteredBuffer>> ways = List.of(
                () -> single.allocate(PAGE),
                () -> single.tryAllocate(PAGE).orElseThrow(),
                () -> single.allocateAsync(PAGE).get(),
                () -> single.allocate(PAGE));
        for (Callable<RegisteredBuffer> way : ways) {
            try (RegisteredBuffer buffer = way.call()) {
                assertThat(buffer.getBytes(0, PAGE)).containsOnly(0);
                buffer.putBytes(0, filled(PAGE, 1));
            }
        }
    }

    @Test
    void aSliceOfAViewKeepsTheSlotUntilItIsUnreachable() {
        List<ByteBuffer> kept = new ArrayList<>();
        try (RegisteredBuffer first = single.allocate(PAGE)) {
            kept.add(first.view(8, 64).slice().asReadOnlyBuffer());
        }

        assertThat(single.lentBuffers()).isZero();
        assertThatThrownBy(() -> single.allocate(PAGE)).hasMessageContaining("a view is still reachable");
        assertThat(kept).hasSize(1);
        kept.clear();
        assertThat(single.allocate(PAGE).isOpen()).isTrue();
    }

    @Test
    void viewsThatAreDroppedNeverExhaustAPool() {
        BufferPool pool = rig.domain.bufferPool(256 * PAGE).build();
        for (int loan = 1; loan < 600; loan++) {
            try (RegisteredBuffer buffer = pool.tryAllocate(PAGE).orElseThrow()) {
                buffer.view().putLong(0, loan);
                assertThat(buffer.getLong(0)).isEqualTo(loan);
            }
        }
    }

    @Test
    void anUnsafeViewKeepsNothingAndCannotCrash() {
        ByteBuffer stale;
        try (RegisteredBuffer first = single.allocate(PAGE)) {
            stale = first.unsafeView();
        }
        try (RegisteredBuffer next = single.allocate(PAGE)) {
            next.putLong(0, THEIRS);
            assertThat(stale.getLong(0)).isEqualTo(THEIRS);
        }
        assertThat(single.trim()).isEqualTo(PAGE);
        assertThat(stale.getLong(0)).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRemoteKeyDiesWithItsLoan(boolean reads) throws Exception {
        RegisteredBuffer local = rig.readTarget(8);
        RemoteBuffer given;
        try (RegisteredBuffer first = single.allocate(PAGE)) {
            first.putLong(0, 42);
            given = first.remote();
            assertThat(first.remote().key()).isEqualTo(given.key());
            rig.run(new SendRequest().read(given, 0).add(local, 0, 8));
            assertThat(local.getLong(0)).isEqualTo(42);
        }
        assertThat(PinnedMemory.regions())
                .filteredOn(region -> region.address() == given.address())
                .hasSize(1);
        RegisteredBuffer next = single.allocate(PAGE);
        next.putLong(0, THEIRS);
        SendRequest late = reads ? new SendRequest().read(given, 0) : new SendRequest().write(given, 0);
        rig.refuse(late.add(local, 0, 8), Status.REMOTE_ACCESS_ERROR);

        assertThat(List.of(local.getLong(0), next.getLong(0))).containsExactly(42L, THEIRS);
    }

    @Test
    void aRemoteKeyOpensNoNeighbour() throws Exception {
        BufferPool pool = pool(16 << 20);
        RegisteredBuffer mine = pool.allocate(64);
        RegisteredBuffer neighbour = pool.allocate(64);
        assertThat(neighbour.address()).isEqualTo(mine.address() + 64);
        RemoteBuffer forged =
                RemoteBuffer.of(neighbour.address(), 64, mine.remote().key());
        rig.refuse(new SendRequest().write(forged, 0).add(rig.random(8), 0, 8), Status.REMOTE_ACCESS_ERROR);

        assertThat(neighbour.getBytes(0, 64)).containsOnly(0);
        assertThat(pool.allocate(0).remote().length()).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"invalidated", "bound elsewhere", "closed"})
    void aWindowKeepsTheSlotUntilItIs(String ending) throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.MEMORY_WINDOWS);
        BufferPool pool = rig.domain.bufferPool(PAGE).access(Access.WINDOW_BIND).build();
        MemoryWindow window = rig.domain.newMemoryWindow();
        SendQueue sends = rig.far.sends();
        try (RegisteredBuffer first = pool.allocate(PAGE)) {
            sends.bind(1, window, first, 0, 16, Set.of(Access.REMOTE_WRITE));
            Outcomes.awaitSuccess(rig.farCompletions, 1);
        }
        assertThat(pool.tryAllocate(PAGE)).isEmpty();

        switch (ending) {
            case "invalidated" -> {
                sends.invalidate(2, window);
                sends.submit();
                assertThat(pool.tryAllocate(PAGE)).isEmpty();
                Outcomes.awaitSuccess(rig.farCompletions, 1);
            }
            case "bound elsewhere" -> {
                TestDevice.assumeCapability(rig.device, Capability.REMOTE_INVALIDATION);
                rig.receive(2, rig.random(8), 0, 8);
                rig.run(new SendRequest()
                        .send()
                        .invalidateRemote(window.remote().key()));
                RegisteredBuffer other = rig.buffer(16, Access.LOCAL_WRITE, Access.WINDOW_BIND);
                sends.bind(3, window, other, 0, 16, Set.of(Access.REMOTE_WRITE));
                Outcomes.awaitSuccess(rig.farCompletions, 2);
            }
            default -> window.close();
        }
        assertThat(pool.tryAllocate(PAGE)).isPresent();
    }

    @Test
    void aWindowWhoseInvalidationFailedKeepsTheSlot() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.MEMORY_WINDOWS);
        BufferPool pool = rig.domain.bufferPool(PAGE).access(Access.WINDOW_BIND).build();
        MemoryWindow window = rig.domain.newMemoryWindow();
        try (RegisteredBuffer first = pool.allocate(PAGE)) {
            rig.far.sends().bind(1, window, first, 0, 16, Set.of(Access.REMOTE_WRITE));
            Outcomes.awaitSuccess(rig.farCompletions, 1);
        }
        rig.near.modify(QueuePairAttributes.of(QueuePairState.ERROR));
        rig.near.sends().invalidate(2, window);
        rig.near.sends().submit();

        assertThat(Outcomes.await(rig.nearCompletions, 1).get(0).succeeded()).isFalse();
        assertThat(pool.tryAllocate(PAGE)).isEmpty();
        rig.far.close();
        assertThat(pool.tryAllocate(PAGE)).isPresent();
    }

    /** The worker is sometimes the thread that took the buffer, and sometimes not, since they count differently. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anAccessThatRacesTheCloseStaysWithinItsLoan(boolean workerAllocates) throws Exception {
        int length = 256 << 10;
        byte[] workers = filled(length, 1);
        byte[] nexts = filled(length, 2);
        ExecutorService worker = Executors.newSingleThreadExecutor();
        for (int round = 0; round < TestDevice.repeats(200); round++) {
            int kind = round % 4;
            try (BufferPool pool = rig.domain.bufferPool(2L * length).build()) {
                RegisteredBuffer buffer = workerAllocates
                        ? ConnectionRig.await(worker.submit(() -> pool.allocate(length)))
                        : pool.allocate(length);
                CountDownLatch started = new CountDownLatch(1);
                Future<byte[]> seen = worker.submit(() -> accessUntilClosed(buffer, kind, workers, started));
                started.await();
                buffer.close();
                RegisteredBuffer next = pool.unsafeAllocate(length);
                next.putBytes(0, nexts);

                assertThat(Arrays.mismatch(ConnectionRig.await(seen), new byte[length]))
                        .as("the first byte that the worker read of the next user")
                        .isNegative();
                assertThat(Arrays.mismatch(next.getBytes(0, length), nexts))
                        .as("the first byte that the worker overwrote")
                        .isNegative();
            }
        }
        worker.shutdown();
    }

    private static byte[] accessUntilClosed(RegisteredBuffer buffer, int kind, byte[] own, CountDownLatch started) {
        byte[] seen = new byte[own.length];
        try {
            while (true) {
                switch (kind) {
                    case 0 -> buffer.putBytes(0, own);
                    case 1 -> buffer.getBytes(0, seen, 0, seen.length);
                    case 2 -> buffer.putLong(0, -1);
                    default -> seen[0] |= buffer.getByte(0);
                }
                started.countDown();
            }
        } catch (IllegalStateException closed) {
            return seen;
        }
    }

    @Test
    void buffersWhoseCallbacksWereDroppedGoBackOnceNothingRefersToThem() {
        BufferPool pool = rig.domain.bufferPool(16 * PAGE).build();
        RegisteredBuffer kept = pool.allocate(PAGE);
        kept.putLong(0, 42);
        for (int client = 0; client < 5; client++) {
            try (CompletionQueue completions = rig.device.newCompletionQueue(256);
                    QueuePair pair = rig.domain.queuePair(completions).build()) {
                pair.receives().receive(0, kept);
                for (int credit = 0; credit < 8; credit++) {
                    pair.receives().receive(0, pool.allocate(PAGE));
                }
                pair.receives().submit();
            }
        }

        assertThat(Stream.generate(() -> pool.allocate(PAGE)).limit(15).toList())
                .noneMatch(buffer -> buffer.address() == kept.address());
        assertThat(kept.getLong(0)).isEqualTo(42);
    }
}

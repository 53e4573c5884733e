package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.BufferPool;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Reading and writing registered memory, also while it is being closed. */
final class BufferAccessTest {
    private final Rig rig = new Rig();
    private final BufferPool pool = rig.domain.bufferPool(1 << 20).build();

    @AfterEach
    void close() {
        rig.close();
    }

    @Test
    void orderedAccessesNeedAnAlignedAddress() {
        RegisteredBuffer buffer = rig.buffer(128);
        buffer.putLongRelease(56, 0x0102030405060708L);
        buffer.putIntRelease(68, 0x0a0b0c0d);

        assertThat(List.of(buffer.getLongAcquire(56), buffer.getLong(56))).containsOnly(0x0102030405060708L);
        assertThat(List.of(buffer.getIntAcquire(68), buffer.getInt(68))).containsOnly(0x0a0b0c0d);
        assertThatIllegalArgumentException().isThrownBy(() -> buffer.getLongAcquire(60));
        assertThatIllegalArgumentException().isThrownBy(() -> buffer.putLongRelease(60, 0));
        assertThatIllegalArgumentException().isThrownBy(() -> buffer.getIntAcquire(62));
        assertThatIllegalArgumentException().isThrownBy(() -> buffer.putIntRelease(62, 0));

        RegisteredBuffer shifted = rig.domain
                .register(ByteBuffer.allocateDirect(64).alignedSlice(8).position(4))
                .buffer();
        assertThat(shifted.getLongAcquire(4)).isZero();
        assertThatIllegalArgumentException().isThrownBy(() -> shifted.getLongAcquire(0));
    }

    @Test
    void aFlagInALaterWriteShowsThatTheEarlierOneHasLanded() throws Exception {
        int length = 32 << 10;
        RegisteredBuffer source = rig.random(length);
        RegisteredBuffer ring = rig.buffer(length + 8, Access.REMOTE_WRITE);
        rig.near.sends().write(1, source, 0, length, ring.remote(), 8);
        rig.near.sends().write(2, source, 0, 8, ring.remote(), 0);
        rig.near.sends().submit();
        Eventually.holds("the flag", () -> ring.getLongAcquire(0) == source.getLong(0));

        assertThat(ring.getBytes(8, length)).isEqualTo(source.getBytes(0, length));
        Outcomes.awaitSuccess(rig.nearCompletions, 2);
    }

    @Test
    void copiesOfByteBuffersAdvanceThemAndTakeNoView() {
        long address;
        try (RegisteredBuffer buffer = pool.allocate(64)) {
            address = buffer.address();
            ByteBuffer source = ByteBuffer.wrap(new byte[] {1, 2, 3, 4}).position(1);
            buffer.putBytes(10, source);
            ByteBuffer target = ByteBuffer.allocateDirect(6).position(1);
            buffer.getBytes(9, target);

            assertThat(List.of(source.remaining(), target.remaining())).containsOnly(0);
            assertThat(target.rewind()).isEqualTo(ByteBuffer.wrap(new byte[] {0, 0, 2, 3, 4, 0}));
            assertThatThrownBy(() -> buffer.putBytes(62, source.rewind()))
                    .isInstanceOf(IndexOutOfBoundsException.class);
            assertThat(source.position()).isZero();
        }
        assertThat(pool.allocate(64).address()).isEqualTo(address);
    }

    @Test
    void aFileIsWrittenAndReadWithoutAView(@TempDir Path folder) throws IOException {
        RegisteredBuffer source = rig.random(1000);
        try (FileChannel file = FileChannel.open(
                        folder.resolve("file"),
                        StandardOpenOption.CREATE,
                        StandardOpenOption.READ,
                        StandardOpenOption.WRITE);
                RegisteredBuffer target = pool.allocate(1000)) {
            assertThat(source.writeTo(file, 100, 900)).isEqualTo(900);
            assertThat(target.readFrom(file.position(0), 50, 950)).isEqualTo(900);
            assertThat(target.readFrom(file, 0, 1)).isEqualTo(-1);
            assertThat(target.getBytes(50, 900)).isEqualTo(source.getBytes(100, 900));
        }
    }

    @Test
    void aChannelThatKeepsWhatItIsGivenKeepsOnlyACopy() throws IOException {
        List<ByteBuffer> kept = new ArrayList<>();
        ByteChannel hoarder = new ByteChannel() {
            @Override
            public int read(ByteBuffer target) {
                kept.add(target.put((byte) 7));
                return 1;
            }

            @Override
            public int write(ByteBuffer source) {
                kept.add(source);
                return source.get() == 7 ? 1 : 0;
            }

            @Override
            public boolean isOpen() {
                return true;
            }

            @Override
            public void close() {}
        };
        try (RegisteredBuffer first = pool.allocate(64)) {
            assertThat(first.readFrom(hoarder, 3, 8)).isOne();
            assertThat(first.writeTo(hoarder, 3, 8)).isOne();
        }
        RegisteredBuffer next = pool.allocate(64);
        kept.forEach(stale -> stale.put(0, (byte) 1));

        assertThat(next.getBytes(0, 64)).containsOnly(0);
    }

    /** With one reader the close unmaps at once or leaves it to that reader, and with two it leaves it to the collector. */
    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void anAccessThatRacesTheCloseOfARegionWorksOrThrows(int readers) throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(readers);
        byte[] copy = new byte[1 << 16];
        for (int round = 0; round < TestDevice.repeats(150); round++) {
            RegisteredBuffer buffer = rig.buffer(copy.length);
            boolean copies = round % 2 == 0;
            CountDownLatch reading = new CountDownLatch(readers);
            Callable<Throwable> reader = () -> catchThrowable(() -> {
                for (reading.countDown(); ; ) {
                    buffer.putLong(8, buffer.getLong(0) + 1);
                    if (copies) {
                        buffer.getBytes(0, copy, 0, copy.length);
                    }
                }
            });
            List<Future<Throwable>> ended =
                    Stream.generate(() -> threads.submit(reader)).limit(readers).toList();
            reading.await();
            buffer.close();
            for (Future<Throwable> each : ended) {
                assertThat(ConnectionRig.await(each)).isInstanceOf(IllegalStateException.class);
            }
        }
        threads.shutdown();
    }

    @Test
    void aClosedRegionLetsGoOfTheCallersBufferThoughAQueueRemembersIt() throws Exception {
        ByteBuffer memory = ByteBuffer.allocateDirect(4096);
        WeakReference<ByteBuffer> watched = new WeakReference<>(memory);
        MemoryRegion region = rig.domain.register(memory);
        memory = null;
        RemoteBuffer target = rig.buffer(4096, Access.REMOTE_WRITE).remote();
        rig.run(new SendRequest().write(target, 0).add(region.buffer(), 0, 4096));
        System.gc();
        assertThat(watched.get()).isNotNull();

        region.close();
        Eventually.holds("the collection", () -> {
            System.gc();
            return watched.get() == null;
        });
        assertThatIllegalStateException().isThrownBy(() -> region.buffer().getByte(0));
    }

    @Test
    void aRegistrationThatRacesTheCloseOfItsDomainLeavesNothingPinned() throws Exception {
        long before = PinnedMemory.pinnedBytes();
        long devices = TestBackEnd.CURRENT.pinnedBytes();
        for (int round = 0; round < TestDevice.repeats(150); round++) {
            ProtectionDomain domain = rig.device.newProtectionDomain();
            BufferPool growing = domain.bufferPool(1 << 20).build();
            CountDownLatch started = new CountDownLatch(1);
            CompletableFuture<Throwable> ended = CompletableFuture.supplyAsync(() -> catchThrowable(() -> {
                for (started.countDown(); ; ) {
                    domain.allocate(256 << 10).close();
                    growing.allocate(64 << 10).close();
                    growing.trim();
                }
            }));
            started.await();
            LockSupport.parkNanos(round % 16 * 40_000L);
            domain.close();

            assertThat(TestBackEnd.CURRENT.pinnedBytes()).isEqualTo(devices);
            assertThat(ConnectionRig.await(ended)).isInstanceOf(IllegalStateException.class);
            assertThat(PinnedMemory.pinnedBytes()).isEqualTo(before);
        }
    }
}

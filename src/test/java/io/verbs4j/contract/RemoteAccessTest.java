package io.verbs4j.contract;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Limit;
import io.verbs4j.model.Operation;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.RequestFailure;
import io.verbs4j.model.Status;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** RDMA writes, reads and atomics. */
final class RemoteAccessTest {
    private final Rig rig = new Rig(builder -> builder.sendSegments(2));
    private final SendQueue sends = rig.near.sends();
    private final SendRequest request = new SendRequest();

    @AfterEach
    void close() {
        rig.close();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 4095, 4097, 1 << 20})
    void aWriteAndAReadMoveExactlyTheirBytes(int size) throws Exception {
        RegisteredBuffer source = rig.random(size + 1);
        RegisteredBuffer shared = rig.buffer(size + 8, Access.REMOTE_READ, Access.REMOTE_WRITE);
        RegisteredBuffer back = rig.readTarget(size + 2);
        RemoteBuffer remote = RemoteBuffer.fromBytes(shared.remote().toBytes());
        sends.write(1, source, 1, size, remote, 7);
        sends.read(2, back, 2, size, remote, 7);
        sends.submit();

        assertThat(Outcomes.awaitSuccess(rig.nearCompletions, 2))
                .map(Outcome::operation)
                .containsExactly(Operation.WRITE, Operation.READ);
        byte[] expected = new byte[size + 8];
        source.getBytes(1, expected, 7, size);
        assertThat(shared.getBytes(0, size + 8)).isEqualTo(expected);
        assertThat(back.getBytes(2, size)).isEqualTo(source.getBytes(1, size));
    }

    @Test
    void aWriteWithAnImmediateUsesUpAReceiveAndLeavesItsBuffer() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.IMMEDIATE_DATA);
        RegisteredBuffer source = rig.random(32);
        RegisteredBuffer shared = rig.buffer(32, Access.REMOTE_WRITE);
        RegisteredBuffer idle = rig.buffer(32, Access.LOCAL_WRITE);
        rig.receive(1, idle, 0, 32);
        rig.run(request.write(shared.remote(), 0)
                .add(source, 0, 8)
                .add(source, 8, 24)
                .immediate(0x80010203));

        assertThat(Outcomes.awaitSuccess(rig.farCompletions, 1))
                .containsExactly(new Outcome(1, Operation.RECEIVE, 32, true, 0x80010203, rig.far, null));
        assertThat(shared.getBytes(0, 32)).isEqualTo(source.getBytes(0, 32));
        assertThat(idle.getBytes(0, 32)).containsOnly(0);
    }

    @Test
    void aFencedWriteCarriesWhatTheReadBeforeItFetched() throws Exception {
        RegisteredBuffer shared = rig.buffer(16, Access.REMOTE_READ, Access.REMOTE_WRITE);
        RegisteredBuffer local = rig.readTarget(8);
        shared.putLong(0, 42);
        request.read(shared.remote(), 0);
        sends.stage(
                1,
                rig.device.info().limit(Limit.READ_SEGMENTS) > 1
                        ? request.add(local, 0, 3).add(local, 3, 5)
                        : request.add(local, 0, 8));
        sends.stage(2, request.write(shared.remote(), 8).add(local, 0, 8).fence());
        sends.submit();

        Outcomes.awaitSuccess(rig.nearCompletions, 2);
        assertThat(shared.getLong(8)).isEqualTo(42);
    }

    @Test
    void atomicsReturnTheOldValue() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.ATOMICS);
        RegisteredBuffer counter = rig.buffer(16, Access.REMOTE_ATOMIC);
        RegisteredBuffer results = rig.buffer(32, Access.LOCAL_WRITE);
        long start = 0x8102030405060708L;
        counter.putLong(8, start);
        sends.fetchAndAdd(1, results, 0, counter.remote(), 8, -0x100);
        sends.compareAndSwap(2, results, 8, counter.remote(), 8, start, 1);
        sends.stage(
                3, request.compareAndSwap(counter.remote(), 8, start - 0x100, 7).add(results, 16, 8));
        sends.stage(4, request.fetchAndAdd(counter.remote(), 8, 2).add(results, 24, 8));
        sends.submit();

        Outcomes.awaitSuccess(rig.nearCompletions, 4);
        assertThat(LongStream.of(0, 8, 16, 24).map(results::getLong))
                .containsExactly(start, start - 0x100, start - 0x100, 7L);
        assertThat(List.of(counter.getLong(0), counter.getLong(8))).containsExactly(0L, 9L);
    }

    @Test
    void whatIsKnownToBeWrongIsRefusedBeforeItIsPosted() {
        RegisteredBuffer local = rig.buffer(16, Access.LOCAL_WRITE);
        RegisteredBuffer readOnly = rig.buffer(16, Access.REMOTE_READ);
        RemoteBuffer remote =
                rig.buffer(16, Access.REMOTE_WRITE, Access.REMOTE_ATOMIC).remote();
        RegisteredBuffer foreign = rig.device.newProtectionDomain().allocate(16).buffer();

        assertThatThrownBy(() -> sends.write(0, local, 1, 16, remote, 0)).isInstanceOf(IndexOutOfBoundsException.class);
        assertThatThrownBy(() -> sends.write(0, local, 0, 16, remote, 1)).isInstanceOf(IndexOutOfBoundsException.class);
        assertThatThrownBy(() -> sends.write(0, local, 0, -1, remote, 0)).isInstanceOf(IndexOutOfBoundsException.class);
        assertThatThrownBy(() -> sends.write(0, foreign, 0, 8, remote, 0))
                .hasMessageContaining("another protection domain");
        assertThatThrownBy(() -> sends.write(0, local, 0, 8, readOnly.remote(), 0))
                .hasMessageContaining("REMOTE_WRITE");
        assertThatThrownBy(() -> sends.read(0, readOnly, 0, 8, readOnly.remote(), 0))
                .hasMessageContaining("_WRITE");
        assertThatThrownBy(() -> sends.fetchAndAdd(0, local, 0, remote, 4, 1))
                .hasMessageContaining(rig.device.supports(Capability.ATOMICS) ? "multiple of 8" : "ATOMICS");
        assertThatThrownBy(local::remote).hasMessageContaining("no remote right");
        assertThat(sends.submit()).isZero();
        assertThat(sends.outstanding()).isZero();
    }

    @Test
    void noRangeOutsideItsBufferIsStagedHoweverItOverflows() {
        RegisteredBuffer buffer = rig.buffer(16, Access.LOCAL_WRITE, Access.REMOTE_WRITE, Access.REMOTE_READ);
        RemoteBuffer remote = buffer.remote();
        long[] edges = {Long.MIN_VALUE, Long.MIN_VALUE + 16, -1, 0, 1, 16, 17, 1L << 32, Long.MAX_VALUE};
        for (long offset : edges) {
            for (long length : edges) {
                if (offset >= 0 && offset <= 16 && length >= 0 && length <= 16 - offset) {
                    continue;
                }
                for (Runnable request : List.<Runnable>of(
                        () -> sends.send(0, buffer, offset, length),
                        () -> sends.write(0, buffer, offset, length, remote, 0),
                        () -> sends.write(0, buffer, 0, length, remote, offset),
                        () -> sends.read(0, buffer, offset, length, remote, 0),
                        () -> sends.read(0, buffer, 0, length, remote, offset))) {
                    assertThatThrownBy(request::run, "%d bytes at %d", length, offset)
                            .isInstanceOf(IndexOutOfBoundsException.class);
                }
            }
        }
        assertThat(sends.outstanding()).isZero();
    }

    enum Mistake {
        BYTE_BEFORE,
        BYTE_AFTER,
        STALE_KEY,
        OTHER_DOMAIN,
        NO_RIGHT
    }

    @ParameterizedTest
    @EnumSource
    void aBadWriteFailsAndChangesNoByte(Mistake mistake) throws Exception {
        ByteBuffer memory = ByteBuffer.allocateDirect(64);
        RemoteBuffer target = forge(mistake, memory, Access.REMOTE_WRITE);

        rig.refuse(request.write(target, 0).add(rig.random(16), 0, 16), Status.REMOTE_ACCESS_ERROR);
        assertThat(memory).isEqualTo(ByteBuffer.allocate(64));
    }

    @ParameterizedTest
    @EnumSource
    void aBadReadFailsAndBringsNoByte(Mistake mistake) throws Exception {
        ByteBuffer memory = ByteBuffer.allocateDirect(64).put(0, rig.random(64).getBytes(0, 64));
        RegisteredBuffer local = rig.readTarget(16);

        rig.refuse(
                request.read(forge(mistake, memory, Access.REMOTE_READ), 0).add(local, 0, 16),
                Status.REMOTE_ACCESS_ERROR);
        assertThat(local.getBytes(0, 16)).containsOnly(0);
    }

    @ParameterizedTest
    @EnumSource(names = {"STALE_KEY", "OTHER_DOMAIN", "NO_RIGHT"})
    void aBadAtomicFailsAndChangesNoByte(Mistake mistake) throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.ATOMICS);
        ByteBuffer memory = ByteBuffer.allocateDirect(64);
        request.fetchAndAdd(forge(mistake, memory, Access.REMOTE_ATOMIC), 0, 1)
                .add(rig.buffer(8, Access.LOCAL_WRITE), 0, 8);

        assertThat(rig.fail(request).status()).isEqualTo(Status.REMOTE_ACCESS_ERROR);
        assertThat(memory).isEqualTo(ByteBuffer.allocate(64));
    }

    /** Describes 16 bytes as a C peer might, with no range or rights that could be checked here. */
    private RemoteBuffer forge(Mistake mistake, ByteBuffer memory, Access right) {
        if (mistake == Mistake.OTHER_DOMAIN) {
            TestDevice.assumeCapability(rig.device, Capability.DOMAIN_ISOLATION);
        }
        ProtectionDomain domain = mistake == Mistake.OTHER_DOMAIN ? rig.device.newProtectionDomain() : rig.domain;
        MemoryRegion region =
                domain.register(memory.slice(16, 16), mistake == Mistake.NO_RIGHT ? Access.LOCAL_WRITE : right);
        int shift = mistake == Mistake.BYTE_BEFORE ? -1 : mistake == Mistake.BYTE_AFTER ? 1 : 0;
        RemoteBuffer forged = RemoteBuffer.of(region.buffer().address() + shift, 16, region.remoteKey());
        if (mistake == Mistake.STALE_KEY) {
            region.close();
        }
        return forged;
    }

    @Test
    void oneBadRequestAndTenGoodOnesGiveElevenCallbacksWithTheFirstCause() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.ACKNOWLEDGED_DELIVERY);
        RegisteredBuffer buffer = rig.buffer(8, Access.REMOTE_WRITE);
        sends.write(
                0,
                buffer,
                0,
                8,
                RemoteBuffer.of(buffer.address(), 8, ~buffer.remote().key()),
                0);
        LongStream.rangeClosed(1, 10).forEach(token -> sends.write(token, buffer, 0, 8, buffer.remote(), 0));
        sends.submit();

        List<Outcome> outcomes = Outcomes.await(rig.nearCompletions, 11);
        assertThat(outcomes)
                .map(Outcome::token)
                .isEqualTo(LongStream.rangeClosed(0, 10).boxed().toList());
        assertThat(outcomes).map(outcome -> outcome.failure().cause()).containsOnly(Status.REMOTE_ACCESS_ERROR);
        assertThat(outcomes.subList(1, 11))
                .map(outcome -> outcome.failure().status())
                .containsOnly(Status.FLUSHED);
        assertThat(rig.near.state()).isEqualTo(QueuePairState.ERROR);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void memoryIsNeverWrittenAfterItsRegionOrQueuePairIsClosed(boolean closeQueuePair) throws Exception {
        ByteBuffer memory = ByteBuffer.allocateDirect(2048);
        MemoryRegion region = rig.domain.register(memory, Access.REMOTE_WRITE);
        RemoteBuffer target = region.buffer().remote();
        RegisteredBuffer source = rig.random(2048);
        CountDownLatch flowing = new CountDownLatch(20);
        FutureTask<RequestFailure> writer = new FutureTask<>(() -> {
            while (true) {
                sends.write(0, source, 0, 2048, target, 0);
                sends.submit();
                Outcome outcome = Outcomes.await(rig.nearCompletions, 1).get(0);
                flowing.countDown();
                if (!outcome.succeeded()) {
                    return outcome.failure();
                }
            }
        });
        new Thread(writer).start();
        assertThat(flowing.await(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();

        (closeQueuePair ? rig.far : (AutoCloseable) region).close();
        memory.put(0, new byte[2048]);

        Status status = ConnectionRig.await(writer).status();
        if (rig.device.supports(Capability.ACKNOWLEDGED_DELIVERY)) {
            assertThat(status).isEqualTo(closeQueuePair ? Status.RETRY_EXCEEDED : Status.REMOTE_ACCESS_ERROR);
        }
        assertThat(memory).isEqualTo(ByteBuffer.allocate(2048));
    }

    @Test
    void aPeersAccessErrorBreaksTheQueuePairThatItCameThrough() throws Exception {
        rig.refuse(
                request.write(RemoteBuffer.of(4096, 8, 12345), 0).add(rig.random(8), 0, 8), Status.REMOTE_ACCESS_ERROR);

        Eventually.holds("the error state", () -> rig.far.state() == QueuePairState.ERROR);
    }
}

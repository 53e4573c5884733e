package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.jna.Function;
import io.verbs4j.BufferPool;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PinnedMemory;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.PinnedRegion;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Regions that pin nothing: on demand, implicit, and dma-buf. */
final class UnpinnedMemoryTest {
    private final Rig rig = new Rig(builder -> builder.maxInline(32));

    @AfterEach
    void close() {
        PinnedMemory.clearBudget();
        rig.close();
    }

    private MemoryRegion onDemand(long size, Access access) {
        TestDevice.assumeCapability(rig.device, Capability.ON_DEMAND_PAGING);
        return rig.domain.allocate("lazy", size, Access.ON_DEMAND, access);
    }

    @Test
    void everyKindOfRequestWorksOnDemand() throws Exception {
        RegisteredBuffer local = onDemand(3 * 4096, Access.LOCAL_WRITE).buffer();
        RegisteredBuffer remote = rig.domain
                .allocate(4096, Access.ON_DEMAND, Access.REMOTE_READ, Access.REMOTE_WRITE)
                .buffer();
        byte[] bytes = rig.random(4096).getBytes(0, 4096);
        local.putBytes(0, bytes);
        rig.run(new SendRequest().write(remote.remote(), 0).add(local, 0, 4096));
        rig.run(new SendRequest().read(remote.remote(), 0).add(local, 4096, 4096));
        rig.receive(0, local, 8192, 4096);
        rig.run(new SendRequest().send().add(local, 4096, 4096));
        Outcomes.awaitSuccess(rig.farCompletions, 1);
        assertThat(local.getBytes(8192, 4096)).isEqualTo(bytes);
    }

    @Test
    void theLedgerListsItApartAndTheBudgetIgnoresIt() throws Exception {
        rig.buffer(1);
        long pinned = PinnedMemory.pinnedBytes();
        long ownCount = TestBackEnd.CURRENT.pinnedBytes();
        List<PinnedRegion> before = PinnedMemory.regions();
        PinnedMemory.setBudget(0);
        MemoryRegion region = onDemand(1 << 30, Access.LOCAL_WRITE);
        assertThat(region.pinnedBytes()).isZero();
        assertThat(PinnedMemory.pinnedBytes()).isEqualTo(pinned);
        assertThat(TestBackEnd.CURRENT.pinnedBytes()).isEqualTo(ownCount);
        assertThat(PinnedMemory.regions()).isEqualTo(before);
        assertThat(PinnedMemory.unpinnedRegions())
                .extracting(PinnedRegion::kind)
                .containsExactly(PinnedRegion.Kind.ON_DEMAND);
        assertThat(PinnedMemory.report()).contains("Not pinned: 1 region", "\"lazy\"", "1073741824 bytes on demand");
        region.close();
        assertThat(PinnedMemory.unpinnedRegions()).isEmpty();
        assertThat(PinnedMemory.pinnedBytes()).isEqualTo(pinned);
    }

    @Test
    void aPoolCanBeOnDemand() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.ON_DEMAND_PAGING);
        RegisteredBuffer source = rig.random(64);
        long pinned = PinnedMemory.pinnedBytes();
        try (BufferPool pool = rig.domain
                        .bufferPool(1 << 20)
                        .access(Access.ON_DEMAND, Access.REMOTE_WRITE)
                        .build();
                RegisteredBuffer lent = pool.allocate(64)) {
            rig.run(new SendRequest().write(lent.remote(), 0).add(source, 0, 64));
            assertThat(lent.getBytes(0, 64)).isEqualTo(source.getBytes(0, 64));
            assertThat(PinnedMemory.pinnedBytes()).isEqualTo(pinned);
        }
    }

    /** mlx5 pages on demand for a datagram's send, but not for its receive. */
    @Test
    void aDatagramIsReceivedOnDemandOrTheReceiveIsRefusedAtOnce() throws Exception {
        RegisteredBuffer lazy = onDemand(64, Access.LOCAL_WRITE).buffer();
        TestDevice.assumeCapability(rig.device, Capability.DATAGRAMS);
        QueuePair self =
                rig.domain.queuePair(rig.farCompletions).type(QueuePairType.UD).build();
        try {
            self.receives().receive(0, lazy, 0, 8);
        } catch (RdmaException refused) {
            assertThat(refused).hasMessageContaining("ON_DEMAND_PAGING for the receives of UD queue pairs");
            assertThat(self.receives().outstanding()).isZero();
            return;
        }
        self.receives().submit();
        lazy.putLong(8, 42);
        self.sends().stage(1, new SendRequest().send().add(lazy, 8, 8).to(self.newAddressHandle(self.endpoint())));
        self.sends().submit();
        Outcomes.awaitSuccess(rig.farCompletions, 2);
        assertThat(lazy.getLong(0)).isEqualTo(42);
    }

    @Test
    void aPrefetchBringsInItsRangeOnly() {
        TestDevice.assumeCapability(rig.device, Capability.PREFETCH);
        long size = 64 << 20;
        MemoryRegion region = onDemand(size, Access.LOCAL_WRITE);
        long start = region.buffer().address();
        assertThat(isResident(start + (20 << 20))).isFalse();
        region.prefetch(4 << 20, 17 << 20);
        assertThat(isResident(start + (4 << 20))).isTrue();
        assertThat(isResident(start + (20 << 20))).isTrue();
        assertThat(isResident(start + (48 << 20))).isFalse();

        assertThatThrownBy(() -> region.prefetch(1, size)).isInstanceOf(IndexOutOfBoundsException.class);
        assertThatThrownBy(() -> rig.domain.allocate(1).prefetch(0, 1)).hasMessageContaining("without ON_DEMAND");
        region.close();
        assertThatThrownBy(() -> region.prefetch(0, 1)).hasMessageContaining("is closed");
    }

    private static boolean isResident(long page) {
        byte[] state = new byte[1];
        assertThat(libc("mincore", page, 1L, state)).isZero();
        return (state[0] & 1) != 0;
    }

    private static int libc(String name, Object... arguments) {
        return Function.getFunction("c", name).invokeInt(arguments);
    }

    @Test
    void anImplicitRegionReachesAnyAddressButOnlyThroughTheDevice() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.IMPLICIT_REGIONS);
        RegisteredBuffer all =
                rig.domain.unsafeRegisterAddressSpace("all", Access.LOCAL_WRITE).buffer();
        RegisteredBuffer source = rig.random(16);
        RegisteredBuffer target = rig.buffer(16);
        rig.receive(0, all, target.address(), 16);
        assertThat(rig.near.sends().send(0, all, source.address(), 16)).isTrue();
        rig.near.sends().submit();
        Outcomes.awaitSuccess(rig.nearCompletions, 1);
        Outcomes.awaitSuccess(rig.farCompletions, 1);
        assertThat(target.getBytes(0, 16)).isEqualTo(source.getBytes(0, 16));
        assertThat(PinnedMemory.unpinnedRegions())
                .extracting(PinnedRegion::name)
                .containsExactly("all");
        assertOutOfTheCpusReach(all);
    }

    private void assertOutOfTheCpusReach(RegisteredBuffer buffer) {
        List<Runnable> accesses = List.of(
                () -> buffer.getLong(0),
                () -> buffer.putByte(0, (byte) 1),
                () -> buffer.getIntAcquire(0),
                () -> buffer.getBytes(0, 1),
                () -> buffer.putBytes(0, ByteBuffer.allocate(1)),
                () -> buffer.view(0, 1),
                buffer::unsafeView,
                () -> rig.near
                        .sends()
                        .stage(0, new SendRequest().send().add(buffer, 0, 8).inline()));
        accesses.forEach(access -> assertThatThrownBy(access::run).hasMessageContaining("only the device can reach"));
    }

    /** The software device takes a memfd in place of a dma-buf, which only a GPU's driver could export. */
    @Test
    void aDmaBufCarriesDataAndOutlivesItsDescriptor() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.DMA_BUF);
        RegisteredBuffer source = rig.random(32);
        RegisteredBuffer inbox = rig.buffer(32, Access.LOCAL_WRITE);
        long pinned = PinnedMemory.pinnedBytes();
        int descriptor = libc("memfd_create", "exported", 0);
        try (RandomAccessFile file = new RandomAccessFile("/proc/self/fd/" + descriptor, "rw")) {
            file.setLength(8192);
            assertThatThrownBy(() -> rig.domain.registerDmaBuf("gpu", descriptor, 4096, 8192))
                    .hasMessageContaining("ibv_reg_dmabuf_mr");
            assertThatThrownBy(() -> rig.domain.registerDmaBuf("gpu", descriptor, 0, 8, Access.WINDOW_BIND))
                    .hasMessageContaining("WINDOW_BIND");
            RegisteredBuffer exported = rig.domain
                    .registerDmaBuf("gpu", descriptor, 4100, 256, Access.REMOTE_WRITE)
                    .buffer();
            assertThat(libc("close", descriptor)).isZero();
            assertThat(PinnedMemory.pinnedBytes()).isEqualTo(pinned);
            assertThat(PinnedMemory.unpinnedRegions())
                    .extracting(PinnedRegion::kind)
                    .containsExactly(PinnedRegion.Kind.DMA_BUF);

            rig.run(new SendRequest().write(exported.remote(), 8).add(source, 0, 32));
            assertThat(read(file, 4108)).isEqualTo(source.getBytes(0, 32));
            rig.receive(0, inbox, 0, 32);
            assertThat(rig.near.sends().send(0, exported, 8, 32)).isTrue();
            rig.near.sends().submit();
            Outcomes.awaitSuccess(rig.nearCompletions, 1);
            Outcomes.awaitSuccess(rig.farCompletions, 1);
            assertThat(inbox.getBytes(0, 32)).isEqualTo(source.getBytes(0, 32));
            assertOutOfTheCpusReach(exported);

            if (rig.device.supports(Capability.DMA_BUF_TARGETS)) {
                rig.receive(1, exported, 100, 32);
                rig.run(new SendRequest().send().add(source, 0, 32));
                Outcomes.awaitSuccess(rig.farCompletions, 1);
                assertThat(read(file, 4200)).isEqualTo(source.getBytes(0, 32));
            } else {
                assertThatThrownBy(() -> rig.receive(1, exported, 100, 32)).hasMessageContaining("DMA_BUF_TARGETS");
            }
            exported.close();
        }
        assertThatThrownBy(() -> rig.domain.registerDmaBuf("gpu", Integer.MAX_VALUE, 0, 8))
                .hasMessageContaining("EBADF");
        assertThat(PinnedMemory.unpinnedRegions()).isEmpty();
    }

    private static byte[] read(RandomAccessFile file, long offset) throws IOException {
        byte[] bytes = new byte[32];
        file.seek(offset);
        file.readFully(bytes);
        return bytes;
    }
}

package io.verbs4j.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.BufferPool;
import io.verbs4j.Checkpoint;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.SiteUsage;
import io.verbs4j.support.TestDevice;
import io.verbs4j.testing.LeakCheck;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.stream.IntStream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Leaks that a count, or a look at what is still open, would miss. */
final class LeakCheckTest {
    private final Device device = TestDevice.open();
    private final ProtectionDomain domain = device.newProtectionDomain();

    @AfterEach
    void close() {
        device.close();
    }

    private void serveAndStop() {
        try (ProtectionDomain own = device.newProtectionDomain()) {
            IntStream.range(0, 10).forEach(request -> own.allocate("reply", 4096));
            own.bufferPool(1 << 20).name("messages").build().allocate(1000);
        }
    }

    @Test
    void whatOnlyAParentsCloseReleasedIsALeak() {
        assertThatThrownBy(() -> LeakCheck.run(this::serveAndStop))
                .isInstanceOf(AssertionError.class)
                .hasMessageContainingAll("10 regions", "serveAndStop", "1 more buffer", "\"messages\"");

        LeakCheck relying = LeakCheck.start().allowCloseByParent();
        serveAndStop();
        relying.close();
    }

    @Test
    void whatWasOpenBeforeOrIsClosedAfterItsParentIsNoLeak() {
        BufferPool pool = domain.bufferPool(1 << 20).build();
        domain.allocate(1);
        pool.allocate(1);
        Checkpoint start = PinnedMemory.checkpoint();
        MemoryRegion region = domain.allocate(1);
        RegisteredBuffer buffer = pool.allocate(1);
        domain.close();
        assertThat(start.closedByParent()).hasSize(2);

        region.close();
        buffer.close();
        assertThat(start.closedByParent()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(ints = {64, 64_000})
    void aLeakIsNotHiddenByTheCloseOfAnOlderBuffer(int leaked) {
        BufferPool pool = domain.bufferPool(1 << 20).build();
        RegisteredBuffer fixtures = pool.allocate(64);

        assertThatThrownBy(() -> LeakCheck.run(() -> {
                    fixtures.close();
                    pool.allocate(leaked);
                }))
                .hasMessageContaining("1 more buffer in " + pool.slotSize(leaked) + " bytes");
    }

    @Test
    void aClosedBufferIsNoLeakWhileAViewKeepsItsSlot() {
        BufferPool pool = domain.bufferPool(1 << 20).access(Access.REMOTE_READ).build();
        Checkpoint start = PinnedMemory.checkpoint();
        ByteBuffer view;
        try (RegisteredBuffer buffer = pool.allocate(64)) {
            view = buffer.view();
            assertThat(buffer.remote().length()).isEqualTo(64);
            assertThat(start.leftOpen()).hasSize(1);
        }
        assertThat(start.leftOpen()).isEmpty();
        assertThat(view.get(0)).isZero();
    }

    @Test
    void theLibrarysOwnMemoryForDatagramHeadersIsNoLeak() {
        TestDevice.assumeCapability(device, Capability.DATAGRAMS);
        TestDevice.assumeCapability(device, Capability.SHARED_QUEUES);
        CompletionQueue completions = device.newCompletionQueue(128);
        Checkpoint start = PinnedMemory.checkpoint();

        domain.queuePair(completions).type(QueuePairType.UD).build().close();
        domain.sharedReceiveQueue(completions).forDatagrams().build().close();

        assertThat(start.closedByParent()).isEmpty();
        assertThat(start.leftOpen()).isEmpty();
    }

    private MemoryRegion helper(int depth) {
        return depth == 0 ? domain.allocate(4096) : helper(depth - 1);
    }

    private void loadIndex(int depth) {
        helper(depth);
    }

    private void serveRequest(int depth) {
        helper(depth);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 12})
    void theCallersOfOneHelperAreToldApart(int depth) {
        loadIndex(depth);
        IntStream.range(0, 100).forEach(request -> serveRequest(depth));

        assertThat(PinnedMemory.report())
                .containsPattern("of which 409600 bytes in 100 regions.*\\s+at .*serveRequest")
                .containsPattern("of which 4096 bytes in 1 region.*\\s+at .*loadIndex");
        SiteUsage site = PinnedMemory.sites().get(0);
        assertThat(site.callers()).map(SiteUsage::count).containsExactly(100, 1);
        assertThat(site.toString()).containsPattern("100 of them from .*serveRequest");
        assertThat(PinnedMemory.regions()).isEqualTo(PinnedMemory.regions());
    }

    @Test
    void aRecordingNamesALeakWhoseDeviceWasClosedBeforeItEnded(@TempDir Path folder) throws Exception {
        serveRequest(0);
        domain.bufferPool(1 << 20).build().allocate(1024);
        domain.allocate(8192).close();
        try (Recording recording = new Recording()) {
            recording.start();
            device.close();
            recording.stop();
            recording.dump(folder.resolve("recording.jfr"));
        }

        assertThat(RecordingFile.readAllEvents(folder.resolve("recording.jfr")))
                .filteredOn(event -> event.getEventType().getName().equals("verbs4j.Leak"))
                .map(event -> event.getLong("bytes") + " "
                        + event.getString("takenAt").contains("serveRequest"))
                .containsExactlyInAnyOrder("4096 true", "1024 false");
    }
}

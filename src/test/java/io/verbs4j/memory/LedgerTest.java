package io.verbs4j.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.verbs4j.BufferPool;
import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.model.Access;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.TestDevice;
import io.verbs4j.testing.LeakCheck;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import javax.management.ObjectName;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The ledger, its budget, and the ways to read it. */
final class LedgerTest {
    private final Device device = TestDevice.open();
    private final ProtectionDomain domain = device.newProtectionDomain();

    @AfterEach
    void close() {
        PinnedMemory.clearBudget();
        device.close();
    }

    private MemoryRegion hoard(int bytes) {
        return domain.allocate("hoard", bytes, Access.REMOTE_WRITE);
    }

    @Test
    void aRegionShowsWithEverythingAboutIt() {
        PinnedMemory.resetPeak();
        long before = PinnedMemory.pinnedBytes();
        try (MemoryRegion region = hoard(4097)) {
            assertThat(PinnedMemory.regions())
                    .filteredOn(entry -> entry.address() == region.buffer().address())
                    .singleElement()
                    .satisfies(entry -> {
                        assertThat(List.<Object>of(
                                        entry.name(), entry.length(), entry.pages(), entry.device(), entry.thread()))
                                .containsExactly(
                                        "hoard",
                                        4097L,
                                        2L,
                                        "soft0",
                                        Thread.currentThread().getName());
                        assertThat(entry.access()).containsExactlyInAnyOrder(Access.LOCAL_WRITE, Access.REMOTE_WRITE);
                        assertThat(entry.site()).contains("LedgerTest.hoard(LedgerTest.java:");
                        assertThat(entry.age()).isPositive();
                    });
        }
        assertThat(PinnedMemory.pinnedBytes()).isEqualTo(before);
        assertThat(PinnedMemory.peakPinnedBytes()).isEqualTo(before + 8192);
    }

    @Test
    void reportsGroupByCallSiteLargestFirst() {
        domain.allocate("small", 1);
        IntStream.range(0, 3).forEach(count -> hoard(8192));

        assertThat(PinnedMemory.sites())
                .map(site -> site.count() + " " + site.bytes() + " " + site.names())
                .containsExactly("3 24576 [hoard]", "1 4096 [small]");
        assertThat(PinnedMemory.report()).contains("28672 bytes pinned in 4 regions", "LedgerTest.hoard");
    }

    @Test
    void aRefusalByTheBudgetSaysWhatWasAskedWhoHoldsItAndWhatToDo() {
        hoard(40960);
        PinnedMemory.setBudget(65536);

        RdmaException refusal = catchThrowableOfType(RdmaException.class, () -> domain.allocate(32768));
        assertThat(refusal.reason()).isEqualTo(Reason.PIN_LIMIT);
        assertThat(refusal)
                .hasMessageContainingAll(
                        "32768", "40960 bytes pinned", "65536", "LedgerTest.hoard", "verbs4j.pinBudget");
        assertThat(domain.allocate(24576).isOpen()).isTrue();
    }

    @Test
    void jmxShowsTheLedgerWhileADeviceIsOpen() throws Exception {
        ObjectName name = new ObjectName("io.verbs4j:type=PinnedMemory");
        var server = ManagementFactory.getPlatformMBeanServer();
        hoard(4096);

        Eventually.holds("the bean", () -> server.isRegistered(name));
        assertThat(server.getAttribute(name, "PinnedBytes")).isEqualTo(4096L);
        assertThat((String[]) server.getAttribute(name, "Sites"))
                .singleElement()
                .asString()
                .contains("LedgerTest.hoard");
        device.close();
        assertThat(server.isRegistered(name)).isFalse();
    }

    @Test
    void aFlightRecordingShowsPinsAndWhoHoldsThem(@TempDir Path folder) throws Exception {
        hoard(8192);
        Eventually.holds(
                "the monitor",
                () -> ManagementFactory.getPlatformMBeanServer()
                        .isRegistered(new ObjectName("io.verbs4j:type=PinnedMemory")));
        try (Recording recording = new Recording()) {
            recording.start();
            hoard(4096).close();
            recording.stop();
            recording.dump(folder.resolve("recording.jfr"));
        }

        List<RecordedEvent> events = RecordingFile.readAllEvents(folder.resolve("recording.jfr"));
        assertThat(events)
                .filteredOn(event -> event.hasField("pinnedBytes"))
                .map(event -> event.getEventType().getName() + " " + event.getLong("pinnedBytes"))
                .contains("verbs4j.Pin 4096", "verbs4j.Unpin 4096", "verbs4j.PinnedSite 8192");
    }

    @Test
    void aLeakCheckNamesWhatABlockLeftOpen() {
        BufferPool pool = domain.bufferPool(1 << 20).recordSites().build();
        LeakCheck.run(() -> {
            hoard(1).close();
            pool.allocate(1).close();
        });

        assertThatThrownBy(() -> LeakCheck.run(() -> {
                    hoard(1);
                    pool.allocate(1);
                    device.newCompletionQueue(7);
                }))
                .isInstanceOf(AssertionError.class)
                .hasMessageContainingAll("LedgerTest.hoard", "1 more buffer", "completion queue of 7");
    }
}

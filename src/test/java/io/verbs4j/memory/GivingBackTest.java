package io.verbs4j.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.BufferPool;
import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Limit;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.Status;
import io.verbs4j.support.Ballast;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Guest;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Memory that a close must give back, and memory that goes away beneath the library. */
final class GivingBackTest {
    private static final int MEBIBYTE = 1 << 20;

    private final Rig rig = new Rig();

    @AfterEach
    void close() {
        rig.close();
    }

    private static boolean isMapped(long address) throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .map(line -> line.split("[- ]", 3))
                .anyMatch(fields -> Long.compareUnsigned(Long.parseUnsignedLong(fields[0], 16), address) <= 0
                        && Long.compareUnsigned(address, Long.parseUnsignedLong(fields[1], 16)) < 0);
    }

    @Test
    void aCloseUnmapsAtOnceWhicheverThreadUsedTheMemory() throws Exception {
        // Later mappings take the top of a hole, so its first byte shows whether it is still there.
        RegisteredBuffer region = rig.buffer(16 * MEBIBYTE);
        CompletableFuture.runAsync(() -> region.putLong(0, 1)).get();
        region.getBytes(0, 8);
        assertThat(isMapped(region.address())).isTrue();
        region.close();
        assertThat(isMapped(region.address())).isFalse();

        BufferPool pool = rig.domain.bufferPool(16 * MEBIBYTE).build();
        RegisteredBuffer pooled = pool.unsafeAllocate(16 * MEBIBYTE);
        pooled.close();
        pool.trim();
        assertThat(isMapped(pooled.address())).isFalse();
    }

    @Test
    void viewedRegionsDoNotPileUpInAProgramThatMakesNoGarbage() throws Exception {
        ChildJvm.Result result = ChildJvm.run(List.of("-Xms256m", "-Xmx256m"), Map.of(), Churn.class);
        assertThat(Long.parseLong(result.out().strip())).as("%s", result).isLessThan(1024);
    }

    /** Prints the most mebibytes by which the process's writable mappings grew. */
    static final class Churn {
        public static void main(String[] arguments) throws IOException {
            try (Device device = TestDevice.open()) {
                ProtectionDomain domain = device.newProtectionDomain();
                long before = Guest.status("VmData");
                long most = 0;
                for (int request = 0; request < 48; request++) {
                    try (MemoryRegion region = domain.allocate(32 * MEBIBYTE)) {
                        region.buffer().view().putLong(0, request);
                    }
                    most = Math.max(most, Guest.status("VmData") - before);
                }
                System.out.println(most >> 10);
            }
        }
    }

    @Test
    void aLackOfAddressSpaceIsAClearError() {
        long size = Math.min(1L << 47, rig.device.info().limit(Limit.REGION_SIZE));
        RdmaException refusal = catchThrowableOfType(RdmaException.class, () -> rig.domain.allocate(size));

        assertThat(refusal.reason()).isEqualTo(Reason.OUT_OF_RESOURCES);
        assertThat(refusal).hasMessageContainingAll("mmap", "address space", "vm.max_map_count");
    }

    @Test
    void otherCallsGoOnDuringARegistration() throws Exception {
        CompletableFuture<MemoryRegion> registration = new CompletableFuture<>();
        Thread thread = new Thread(() -> registration.complete(rig.domain.allocate(512L * MEBIBYTE)));
        thread.start();
        int callsMeanwhile = 0;
        while (thread.isAlive()) {
            boolean before = isRegistering(thread);
            rig.device.port(1);
            callsMeanwhile += before && isRegistering(thread) ? 1 : 0;
        }

        assertThat(callsMeanwhile).isGreaterThan(1);
        assertThat(registration.getNow(null).isOpen()).isTrue();
    }

    private static boolean isRegistering(Thread thread) {
        return Stream.of(thread.getStackTrace())
                .anyMatch(frame -> frame.getClassName().endsWith("IbvDomain"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"ofConfined", "ofShared"})
    void anArenasCloseClosesItsRegionAndRefusesLaterOnes(String kind) throws Exception {
        assumeTrue(Runtime.version().feature() >= 22, "this Java lacks arenas");
        Class<?> arenas = Class.forName("java.lang.foreign.Arena");
        AutoCloseable arena = (AutoCloseable) arenas.getMethod(kind).invoke(null);
        ByteBuffer memory = (ByteBuffer) Class.forName("java.lang.foreign.MemorySegment")
                .getMethod("asByteBuffer")
                .invoke(arenas.getMethod("allocate", long.class).invoke(arena, 64L * MEBIBYTE));
        MemoryRegion region = rig.domain.register(memory, Access.REMOTE_WRITE);
        RemoteBuffer given = region.buffer().remote();
        arena.close();

        assertThat(region.isOpen()).isFalse();
        rig.refuse(new SendRequest().write(given, 0).add(rig.random(8), 0, 8), Status.REMOTE_ACCESS_ERROR);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> rig.domain.register(memory))
                .withMessageContaining("arena is closed");
    }

    @Test
    void aFullHeapLosesNoSlot() throws Exception {
        ChildJvm.Result result =
                ChildJvm.run(List.of("-Xmx16m", "-XX:-UseTLAB", "-Dverbs4j.monitor=false"), Map.of(), Starved.class);
        assertThat(result.out()).as("%s", result).matches("[1-8] failed, 0 lent, 0 pinned\\s*");
    }

    static final class Starved {

        public static void main(String[] arguments) {
            try (Device device = TestDevice.open()) {
                BufferPool pool =
                        device.newProtectionDomain().bufferPool(MEBIBYTE).build();
                pool.allocate(1024).close();
                RegisteredBuffer[] lent = new RegisteredBuffer[8];
                int failed = 0;
                Ballast.fill();
                for (int turn = 0; turn < lent.length; turn++) {
                    try {
                        lent[turn] = pool.allocate(1024);
                    } catch (OutOfMemoryError e) {
                        failed++;
                    }
                }
                for (RegisteredBuffer buffer : lent) {
                    if (buffer != null) {
                        buffer.close();
                    }
                }
                Ballast.drop();
                pool.trim();
                System.out.println(
                        failed + " failed, " + pool.lentBuffers() + " lent, " + pool.pinnedBytes() + " pinned");
            }
        }
    }
}

package io.verbs4j.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.MemoryRegion;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.internal.base.Reclaimer;
import io.verbs4j.model.Access;
import io.verbs4j.support.Rig;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Files and segments on the software device. Segments are reached by reflection, since the tests compile for Java 17. */
final class BigMemoryTest {
    private static final long FIVE_GIB = 5L << 30;

    @TempDir
    Path folder;

    private static Object call(String type, String method, @Nullable Object target) throws Exception {
        return Class.forName("java.lang.foreign." + type).getMethod(method).invoke(target);
    }

    /** Registering brings every page into the page cache, which takes seconds, so CI's file ends just past 2 GiB. */
    @Test
    void aPeerReadsTheLastByteOfALargeSparseFile() throws Exception {
        long size = Boolean.getBoolean("verbs4j.test.full") ? FIVE_GIB : (2L << 30) + 4097;
        Path file = folder.resolve("sparse");
        try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
            out.seek(size - 1);
            out.write(42);
        }
        try (Rig rig = new Rig();
                MemoryRegion region = rig.domain.registerFile(file, Access.REMOTE_READ)) {
            RegisteredBuffer copy = rig.readTarget(1);
            rig.run(new SendRequest().read(region.buffer().remote(), size - 1).add(copy, 0, 1));
            assertThat(copy.getByte(0)).isEqualTo((byte) 42);
            assertThat(region.buffer().getByte(size - 1)).isEqualTo((byte) 42);
            if (Runtime.version().feature() >= 22) {
                Object segment = region.asSegment(Class.forName("java.lang.foreign.MemorySegment"));
                assertThat(call("MemorySegment", "byteSize", segment)).isEqualTo(size);
                assertThat(call("MemorySegment", "isReadOnly", segment)).isEqualTo(true);
                try (MemoryRegion again = rig.domain.registerSegment("again", segment)) {
                    assertThat(again.buffer().getByte(size - 1)).isEqualTo((byte) 42);
                }
            }
        }
    }

    @Test
    void aPeersWriteReachesTheFileAndTheCloseUnmapsIt() throws Exception {
        Path file = Files.write(folder.resolve("log"), new byte[8192]);
        try (Rig rig = new Rig()) {
            RegisteredBuffer source = rig.random(10);
            try (MemoryRegion region = rig.domain.registerFile(file, Access.REMOTE_WRITE)) {
                rig.run(new SendRequest().write(region.buffer().remote(), 8182).add(source, 0, 10));
            }
            assertThat(Files.readAllBytes(file)).endsWith(source.getBytes(0, 10));
            assertThat(Files.readString(Path.of("/proc/self/maps"))).doesNotContain(file.toString());
        }
    }

    @Test
    void aViewOutlivesTheCloseAndTheFileKeepsItsBytes() throws Exception {
        Path file = Files.write(folder.resolve("kept"), new byte[] {1, 2, 3});
        ByteBuffer view;
        try (Rig rig = new Rig();
                MemoryRegion region = rig.domain.registerFile(file)) {
            view = region.buffer().view();
        }
        Reclaimer.collect();
        assertThat(view.get(2)).isEqualTo((byte) 3);
        assertThat(Files.readAllBytes(file)).containsExactly(1, 2, 3);
    }

    @Test
    void aSegmentsRegistrationEndsWithItsArena() throws Exception {
        assumeTrue(Runtime.version().feature() >= 22, "this JVM lacks the final API of segments");
        Object arena = call("Arena", "ofShared", null);
        Object segment = Class.forName("java.lang.foreign.Arena")
                .getMethod("allocate", long.class)
                .invoke(arena, 100);
        try (Rig rig = new Rig()) {
            MemoryRegion region = rig.domain.registerSegment("column", segment, Access.REMOTE_WRITE);
            RegisteredBuffer source = rig.random(100);
            rig.run(new SendRequest().write(region.buffer().remote(), 0).add(source, 0, 100));
            assertThat(call("MemorySegment", "asByteBuffer", segment)).isEqualTo(source.view());
            call("Arena", "close", arena);
            assertThat(region.isOpen()).isFalse();
            assertThatThrownBy(() -> rig.domain.registerSegment("late", segment))
                    .hasMessageContaining("closed");
            assertThatThrownBy(() -> rig.domain.registerSegment("text", "text")).hasMessageContaining("MemorySegment");
        }
    }
}

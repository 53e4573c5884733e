package io.verbs4j.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.BufferPool;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.TestDevice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Checked mode is fixed when a JVM starts, so each case has its own. */
final class CheckedModeTest {
    private static String run(String bug) throws Exception {
        ChildJvm.Result result = ChildJvm.run(List.of("-Dverbs4j.checked=true"), Map.of(), Buggy.class, bug);
        return result.out() + result.err();
    }

    @Test
    void aUseAfterCloseShowsWhereTheCloseWas() throws Exception {
        assertThat(run("region")).contains("is closed", "closed here", "Buggy.tidyUp");
        assertThat(run("pooled")).contains("is closed", "closed here", "Buggy.tidyUp");
    }

    @Test
    void aWriteThroughAStaleUnsafeViewIsFoundAtTheNextLoan() throws Exception {
        assertThat(run("stale")).contains("was written at offset 9", "Buggy.tidyUp");
    }

    @Test
    void aRegionLiesBetweenTwoPagesThatNothingCanTouch() throws Exception {
        assertThat(run("guards")).contains("before ---p, after ---p");
    }

    static final class Buggy {
        public static void main(String[] arguments) throws IOException {
            try (Device device = TestDevice.open()) {
                ProtectionDomain domain = device.newProtectionDomain();
                BufferPool pool = domain.bufferPool(1 << 20).build();
                RegisteredBuffer region = domain.allocate(4096).buffer();
                RegisteredBuffer pooled = pool.allocate(64);
                ByteBuffer stale = pooled.unsafeView();
                switch (arguments[0]) {
                    case "region" -> tidyUp(region).getByte(0);
                    case "pooled" -> tidyUp(pooled).getByte(0);
                    case "stale" -> {
                        tidyUp(pooled);
                        stale.put(9, (byte) 1);
                        pool.allocate(64);
                    }
                    default ->
                        System.out.println("before " + rightsAt(region.address() - 1) + ", after "
                                + rightsAt(region.address() + 4096));
                }
            }
        }

        private static RegisteredBuffer tidyUp(RegisteredBuffer buffer) {
            buffer.close();
            return buffer;
        }

        private static String rightsAt(long address) throws IOException {
            return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                    .map(line -> line.split("[- ]", 3))
                    .filter(fields -> Long.parseUnsignedLong(fields[0], 16) <= address
                            && address < Long.parseUnsignedLong(fields[1], 16))
                    .map(fields -> fields[2].substring(0, 4))
                    .findFirst()
                    .orElse("unmapped");
        }
    }
}

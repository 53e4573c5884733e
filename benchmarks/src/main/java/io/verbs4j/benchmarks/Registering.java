package io.verbs4j.benchmarks;

import io.verbs4j.model.Access;
import java.nio.ByteBuffer;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** A registration and its close. The software device pins nothing, so a kernel's cost per page is not in these. */
public class Registering {
    @Benchmark
    public void bySize(InstantDevice instant, Sized sized) {
        instant.domain.register(sized.memory, Access.LOCAL_WRITE).close();
    }

    @Benchmark
    public void amongMany(InstantDevice instant, Crowded crowded) {
        instant.domain.register(crowded.page, Access.LOCAL_WRITE).close();
    }

    /** Memory of one size. */
    @State(Scope.Thread)
    public static class Sized {
        @Param({"4096", "1048576", "67108864"})
        public int bytes;

        ByteBuffer memory;

        @Setup
        public void allocate() {
            memory = ByteBuffer.allocateDirect(bytes);
        }
    }

    /** Regions that stay registered. */
    @State(Scope.Thread)
    public static class Crowded {
        @Param({"100", "100000"})
        public int live;

        final ByteBuffer page = ByteBuffer.allocateDirect(4096);

        @Setup
        public void register(InstantDevice instant) {
            for (int i = 0; i < live; i++) {
                instant.domain.register(page, Access.LOCAL_WRITE);
            }
        }
    }
}

package io.verbs4j.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.support.ChildJvm;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

final class ArrayArgumentTest {
    /** Copies from an array at each depth near the overflow, and prints how often other bytes were copied. */
    @SuppressWarnings("InfiniteRecursion") // it overflows on purpose
    public static final class Climb {
        private static final SharedLibrary LIBC = new SharedLibrary("libc.so.6");
        private static final NativeBlock TARGET = new NativeBlock(8);
        private static final Object[] ARGUMENTS = {TARGET.address(), new byte[] {42, 0, 0, 0, 0, 0, 0, 0}, 8L};
        private static int framesToClimb;

        private Climb() {}

        public static void main(String[] arguments) {
            LIBC.callLong("memmove", ARGUMENTS);
            int wrong = 0;
            for (int frames = 0; frames < 600; frames++) {
                framesToClimb = frames;
                descend();
                wrong += TARGET.bytes().getLong(0) == 42 ? 0 : 1;
            }
            System.out.println(wrong);
        }

        private static void descend() {
            try {
                descend();
            } catch (StackOverflowError bottom) {
                // The climb starts here.
            }
            if (framesToClimb-- == 0) {
                try {
                    LIBC.callLong("memmove", ARGUMENTS);
                } catch (StackOverflowError tooDeep) {
                    // The function must then not have run with anything but the array's bytes.
                }
            }
        }
    }

    @Test
    void aFunctionNeverGetsAnArraysHandleInPlaceOfItsBytes() throws Exception {
        ChildJvm.Result result = ChildJvm.run(List.of("-Xss256k", "-Xmx32m"), Map.of(), Climb.class);
        assertThat(result.out().strip()).as("%s", result).isEqualTo("0");
    }
}

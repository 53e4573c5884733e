package io.verbs4j.audited;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.Rdma;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Guest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The guarantees in a JVM that is short of stack, heap or direct memory. */
@Tag("linux")
final class ShortageTest {
    private static String run(Class<?> main, String argument, String... options) throws Exception {
        List<String> all = new ArrayList<>(List.of("-Dverbs4j.monitor=false"));
        all.addAll(List.of(options));
        ChildJvm.Result result = ChildJvm.run(all, Map.of("SOFTVERBS_PROFILE", "default"), main, argument);
        assertThat(result.status()).as("%s", result).isZero();
        return result.out().strip();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "stack; -XX:TieredStopAtLevel=1",
                "stack of the data path; -Xint",
                "stack of the data path; -XX:TieredStopAtLevel=4 -XX:-TieredCompilation -XX:CompileThreshold=100 -Xbatch -XX:CompileCommand=quiet"
                        + " -XX:CompileCommand=compileonly,*Queue::* -XX:CompileCommand=compileonly,io.verbs4j.Poller::*"
                        + " -XX:CompileCommand=compileonly,io.verbs4j.Gate::* -XX:CompileCommand=compileonly,*.Headroom::*"
            })
    void eachOperationAtEachDepthNearTheOverflow(String sweep, String compiler) throws Exception {
        assertThat(Integer.parseInt(run(Sweep.class, sweep, ("-Xss256k " + compiler).split(" "))))
                .isGreaterThan(100);
    }

    @Test
    void eachOperationUnderAFullHeap() throws Exception {
        assertThat(Integer.parseInt(run(Sweep.class, "heap", "-Xmx10m", "-XX:-UseTLAB")))
                .isGreaterThan(50);
    }

    @Test
    void closedQueuesGiveTheirMemoryBackWithoutACollection() throws Exception {
        String grown = run(
                Churn.class,
                "2000",
                "-Xms256m",
                "-Xmx256m",
                "-Xmn200m",
                "-XX:+AlwaysPreTouch",
                "-XX:MaxDirectMemorySize=8m",
                "-XX:+DisableExplicitGC");
        assertThat(Long.parseLong(grown))
                .as("KiB more resident, after 700 MiB of queues")
                .isLessThan(100 << 10);
    }

    /** Builds and closes deep queues, and prints by how much the process has grown at its largest. */
    static final class Churn {
        private Churn() {}

        public static void main(String[] arguments) throws IOException {
            try (Device device = Rdma.open("soft0")) {
                ProtectionDomain domain = device.newProtectionDomain();
                long before = Guest.status("VmHWM");
                for (int left = Integer.parseInt(arguments[0]); left > 0; left--) {
                    try (CompletionQueue completions = device.newCompletionQueue(2048)) {
                        domain.queuePair(completions)
                                .sendDepth(1024)
                                .receiveDepth(16)
                                .maxInline(236)
                                .build();
                    }
                }
                System.out.println(Guest.status("VmHWM") - before);
            }
        }
    }
}

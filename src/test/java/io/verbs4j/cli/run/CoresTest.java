package io.verbs4j.cli.run;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.Rdma;
import io.verbs4j.cli.Main;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Spinning ends never share a core. */
final class CoresTest {
    @BeforeAll
    static void loadNativeLibraries() {
        Rdma.open("soft0").close();
    }

    @Test
    void sharesAreDisjointAndCoverTheAllowedCores() {
        BitSet allowed = BitSet.valueOf(new long[] {0b1011010, 1});
        assertThat(Cores.share(allowed, 0, 2).stream()).containsExactly(1, 4, 64);
        assertThat(Cores.share(allowed, 1, 2).stream()).containsExactly(3, 6);
    }

    @Test
    void onOneCoreTheEndsSleepAndSaySo() throws Exception {
        List<String> command =
                new ArrayList<>(List.of("taskset", "-c", "" + Cores.allowed().nextSetBit(0)));
        command.addAll(ChildJvm.command(
                List.of("-XX:ActiveProcessorCount=2"),
                Main.class,
                Cli.quick("pingpong -n 20").split(" ", -1)));
        try (ChildJvm child = new ChildJvm(command, Map.of())) {
            ChildJvm.Result result = child.finish();
            assertThat(Cli.rows(result).get(0).get("events").getAsBoolean()).isTrue();
            assertThat(result.err()).contains("must share one core");
        }
    }

    @Test
    void selfStartedEndsRunOnDifferentCores() throws Exception {
        assumeTrue(Cores.count() >= 2, "needs two cores");
        try (ChildJvm child = Cli.start(Map.of(), Cli.quick("pingpong -a -n 2000"))) {
            child.awaitLine("mean_us");
            ProcessHandle peer = child.process().children().findFirst().orElseThrow();
            assertThat(coresOfThreads(child.process().pid())).contains(Cores.share(Cores.allowed(), 0, 2));
            assertThat(coresOfThreads(peer.pid())).contains(Cores.share(Cores.allowed(), 1, 2));
        }
    }

    @Test
    void aRunInThisProcessLeavesTheThreadsCoresAsTheyWere() {
        BitSet before = Cores.allowed();
        Cli.rows(Cli.run(Cli.quick("pingpong -n 5 --in-process")));
        assertThat(Cores.allowed()).isEqualTo(before);
    }

    /** Reads the launcher's first two threads, of which the second runs {@code main}. */
    private static List<BitSet> coresOfThreads(long pid) throws IOException {
        List<BitSet> all = new ArrayList<>();
        for (String thread :
                List.of(Path.of("/proc/" + pid + "/task").toFile().list()).subList(0, 2)) {
            String mask = Files.readString(Path.of("/proc/" + pid + "/task/" + thread + "/status"))
                    .replaceFirst("(?s).*Cpus_allowed:\\s*(\\S+).*", "$1")
                    .replace(",", "");
            BigInteger bits = new BigInteger(mask, 16);
            BitSet cores = new BitSet();
            IntStream.range(0, bits.bitLength()).filter(bits::testBit).forEach(cores::set);
            all.add(cores);
        }
        return all;
    }
}

package io.verbs4j.kernel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.Device;
import io.verbs4j.model.Capability;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Guest;
import io.verbs4j.support.OtherHost;
import io.verbs4j.support.TestDevice;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** perftest's tests, between two kernels. With {@code -Dverbs4j.test.full=true} it runs every case. */
@Tag("kernel")
@Tag("two-hosts")
final class TwoHostsPerftestTest {
    private static final String HERE = "192.0.2.1";
    private static final String DEVICE = TestDevice.NAME;
    private static final boolean FULL = Boolean.getBoolean("verbs4j.test.full");
    private static final AtomicInteger PORTS = new AtomicInteger(19_600);

    private final int port = PORTS.incrementAndGet();

    static Stream<String> tests() {
        Stream<String> quick =
                Stream.of("pingpong --op write", "pingpong --op read", "bw --op atomic", "pingpong -c UD");
        Stream<String> rest = Stream.of(
                "pingpong --op write -s 1,5000",
                "pingpong --op atomic",
                "pingpong -c UC",
                "pingpong -c UC --op write",
                "bw -c UC -s 2K",
                "bw -c UC --op send -s 2K",
                "bw -c UD",
                "bw -s 8,4K --tclass 104 -u 18 -o 2 --op read --cpu 0");
        return FULL ? Stream.concat(quick, rest) : quick;
    }

    static Stream<String> tools() {
        return FULL ? Stream.of("send", "write", "read", "atomic") : Stream.of("read");
    }

    private static boolean supports(Capability capability) {
        try (Device device = TestDevice.open()) {
            return device.supports(capability);
        }
    }

    @ParameterizedTest
    @MethodSource("tests")
    void everyByteArrives(String words) throws Exception {
        assumeTrue(!words.contains("atomic") || supports(Capability.ATOMICS), "the device lacks ATOMICS");
        assumeTrue(!words.contains("UC") || supports(Capability.UNRELIABLE_CONNECTIONS), "the device lacks UC");
        assumeTrue(!words.contains("UD") || supports(Capability.DATAGRAMS), "the device lacks DATAGRAMS");
        assumeTrue(
                !words.contains(" -u ") || supports(Capability.CONNECT_BY_ENDPOINT),
                "the device has no timeout to set");
        OtherHost.Job server =
                OtherHost.start(OtherHost.Kind.CLI, "bw --listen --timeout 60 -d " + DEVICE + " -p " + port);
        OtherHost.awaitListener(port);
        // A write raises no event at its target. The other tests sleep, which is far cheaper under emulation.
        String test = words.startsWith("pingpong") && words.contains("write") ? words : words + " -e";
        assertThat(Cli.rows(Cli.run(Cli.quick(test + " -n 20 --verify -p " + port + " " + OtherHost.ADDRESS))))
                .isNotEmpty()
                .allMatch(row -> row.get("verified").getAsBoolean());
        server.output();
    }

    @ParameterizedTest
    @MethodSource("tools")
    void aLatencyToolIsTheOtherEndInBothRoles(String operation) throws Exception {
        assumeTrue(!operation.equals("atomic") || supports(Capability.ATOMICS), "the device lacks ATOMICS");
        String route = supports(Capability.CONNECT_BY_ENDPOINT) ? " -x 1" : " -R";
        String tool = "ib_" + operation + "_lat -F -n 20 -d " + DEVICE + route + " -p ";
        String ours = "pingpong --peer perftest -n 20 --json --timeout 60 --op " + operation + " -d " + DEVICE + " -p ";

        OtherHost.Job server = OtherHost.start(OtherHost.Kind.SHELL, tool + port);
        OtherHost.awaitListener(port);
        assertThat(Cli.rows(Cli.run(ours + port + " " + OtherHost.ADDRESS)))
                .singleElement()
                .matches(row -> row.get("iterations").getAsInt() == 20);
        server.output();

        int ourPort = PORTS.incrementAndGet();
        FutureTask<ChildJvm.Result> ourServer = new FutureTask<>(() -> Cli.run(ours + ourPort + " --listen"));
        new Thread(ourServer).start();
        Eventually.holds(
                "a listener",
                () -> Guest.run("sh", "-c", "ss -ltn; rdma resource show cm_id state LISTEN")
                        .contains(":" + ourPort));
        assertThat(OtherHost.run(tool + ourPort + " " + HERE)).containsPattern(" [28] +20 ");
        assertThat(ConnectionRig.await(ourServer).status()).isZero();
    }
}

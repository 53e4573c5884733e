package io.verbs4j.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.verbs4j.cli.Main;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Guest;
import io.verbs4j.support.TestBackEnd;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What only a kernel can show. */
@Tag("kernel")
final class KernelLimitsTest {
    private static final String UNPRIVILEGED = "setpriv --reuid 65534 --regid 65534 --clear-groups";

    /** Runs the command line in a mount namespace of its own, after some shell commands. */
    private static ChildJvm.Result after(String setUp, String prefix, String words) throws Exception {
        List<String> command = new ArrayList<>(
                List.of("unshare", "--mount", "sh", "-ec", setUp + "; exec " + prefix + " \"$@\"", "sh"));
        command.addAll(
                ChildJvm.command(List.of("-XX:-UsePerfData", "-Duser.home=/tmp"), Main.class, words.split(" ", -1)));
        try (ChildJvm child = new ChildJvm(command, Map.of())) {
            return child.finish();
        }
    }

    /** Copies of the nodes, so that their modes change for no other test. */
    private static String nodes(String mode) {
        return "d=$(mktemp -d); cp -a /dev/infiniband/. $d; chmod 755 $d; chmod " + mode
                + " $d/*; mount --bind $d /dev/infiniband";
    }

    @Test
    void overTheMemlockLimitTheErrorNamesTheLimitAndTheFix() throws Exception {
        ChildJvm.Result result =
                after(nodes("666") + "; ulimit -l 64", UNPRIVILEGED, "leak -d rxe0 --regions 1 --size 1M");

        assertThat(Cli.failure(result, 1))
                .contains(
                        "1048576", "0 bytes pinned", "65536 bytes (ulimit -l 64)", "LimitMEMLOCK", "--ulimit memlock");
    }

    @ParameterizedTest
    @ValueSource(strings = {"halt", "kill"})
    void afterAnAbruptEndTheKernelReleasesEverything(String ending) throws Exception {
        Map<String, Integer> idle = Guest.resources("rxe0");
        JsonObject row =
                Cli.rows(Cli.run("leak -d rxe0 --json --exit " + ending)).get(0);

        assertThat(row.get("kernel_pinned_bytes").getAsLong()).isEqualTo(33 * 4096);
        assertThat(row.get("released_by_library_bytes").getAsLong()).isZero();
        Eventually.holds("an idle device", () -> Guest.resources("rxe0").equals(idle));
    }

    @Test
    void theDoctorTellsAMissingLibraryProviderNodeAndPermissionApart() throws Exception {
        String noLibrary = "mount --bind /dev/null $(realpath /usr/lib/*/libibverbs.so.1)";

        assertThat(problems(noLibrary, "")).containsOnly("library");
        assertThat(Cli.failure(after(noLibrary, "", "pingpong -d rxe0"), 1)).contains("libibverbs1");
        assertThat(problems("mount -t tmpfs none /etc/libibverbs.d", "")).containsOnly("provider");
        assertThat(problems("mount -t tmpfs none /dev/infiniband", "")).containsOnly("device_node");
        assertThat(problems(nodes("600"), UNPRIVILEGED)).containsOnly("permission");
    }

    private static List<String> problems(String setUp, String prefix) throws Exception {
        ChildJvm.Result result = after(setUp, prefix, "doctor --json -d rxe0");
        assertThat(result.status()).as("%s", result).isOne();
        return result.out()
                .lines()
                .map(line -> JsonParser.parseString(line).getAsJsonObject())
                .filter(row -> row.get("status").getAsString().equals("problem"))
                .map(row -> row.get("check").getAsString())
                .toList();
    }

    @ParameterizedTest
    @ValueSource(strings = {"pingpong -n 50", "bw -n 50"})
    void twoProcessesMoveVerifiedTraffic(String words) {
        assertThat(Cli.rows(Cli.run(Cli.quick(words + " --verify"))))
                .singleElement()
                .matches(row -> row.get("verified").getAsBoolean());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aStreamEndsWithOneMessageWhenItsPortOrDeviceGoes(boolean removal) throws Exception {
        FutureTask<ChildJvm.Result> stream =
                new FutureTask<>(() -> Cli.run("bw -R -D 100 -s 1K -t 4 -e -d rxe1 --in-process"));
        new Thread(stream).start();
        Eventually.holds(
                "two connected queue pairs",
                () -> Guest.run("rdma", "resource", "show", "qp", "link", "rxe1/1")
                                .lines()
                                .filter(line -> line.contains("type RC state RTS"))
                                .count()
                        == 2);
        Thread.sleep(500);
        try {
            change(removal, false);
            assertThat(Cli.failure(ConnectionRig.await(stream), 1)).containsAnyOf("down", "removed");
        } finally {
            if (!removal) { // Only a new device has a working connection manager.
                change(false, true);
                change(true, false);
            }
            change(true, true);
        }
    }

    private static void change(boolean presence, boolean up) throws Exception {
        if (presence) {
            TestBackEnd.SOFT_ROCE.setPresent(1, up);
        } else {
            TestBackEnd.SOFT_ROCE.setPortUp(1, up);
        }
    }

    @Test
    void theSoftwareDeviceWorksBetweenProcessesUnderYama() throws Exception {
        Path scope = Path.of("/proc/sys/kernel/yama/ptrace_scope");
        Files.writeString(scope, "1");
        try {
            assertThat(Cli.rows(
                            after("true", UNPRIVILEGED, "bw -d soft0 -n 20 --warm-up 0 --timeout 60 --verify --json")))
                    .hasSize(1);
        } finally {
            Files.writeString(scope, "0");
        }
    }
}

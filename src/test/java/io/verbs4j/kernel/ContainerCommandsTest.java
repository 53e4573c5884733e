package io.verbs4j.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.cli.Main;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.Guest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The command line in a network namespace on Soft-RoCE, whose GID table also lists the host's addresses. */
@Tag("kernel")
final class ContainerCommandsTest {
    private static final String ADDRESS = "192.0.2.60";

    @BeforeAll
    static void makeNamespace() throws Exception {
        Guest.run("sh", "-ec", """
                ip netns add commands
                ip link add commands0 link net0 netns commands type macvlan
                ip -n commands address add ADDRESS/24 dev commands0
                ip -n commands link set lo up
                ip -n commands link set commands0 up
                sleep 1
                """.replace("ADDRESS", ADDRESS));
    }

    @AfterAll
    static void deleteNamespace() throws Exception {
        Guest.run("sh", "-ec", "ip -n commands link delete commands0; ip netns delete commands");
    }

    private static String inside(String words) throws Exception {
        List<String> command = new ArrayList<>(List.of("nsenter", "--net=/run/netns/commands"));
        command.addAll(ChildJvm.command(List.of(), Main.class, words.split(" ", -1)));
        try (ChildJvm child = new ChildJvm(command, Map.of())) {
            return Cli.rows(child.finish()).toString();
        }
    }

    @Test
    void theSelfTestUsesTheNamespacesAddress() throws Exception {
        assertThat(inside("selftest --json -d rxe0")).contains("by address, at " + ADDRESS);
    }

    @Test
    void theDoctorNamesTheNamespacesAddress() throws Exception {
        assertThat(inside("doctor --json -d rxe0"))
                .contains("its address is " + ADDRESS, "it can listen")
                .doesNotContain("problem");
    }

    @Test
    void aTestUsesTheNamespacesGid() throws Exception {
        assertThat(inside(Cli.quick("bw --op send -n 20 -e --verify --in-process")))
                .contains(ADDRESS, "\"verified\":true");
    }
}

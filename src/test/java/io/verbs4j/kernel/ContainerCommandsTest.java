package io.verbs4j.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.cli.Main;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The command line in a network namespace on Soft-RoCE, whose GID table also lists the host's addresses. No test here sends
 * from an address of the namespace: on Soft-RoCE such a connect times out.
 */
@Tag("kernel")
final class ContainerCommandsTest {
    /** Runs the command line in a new namespace, which has no address. */
    private static String inside(String words) throws Exception {
        List<String> command = new ArrayList<>(List.of("unshare", "--net"));
        command.addAll(ChildJvm.command(List.of(), Main.class, words.split(" ", -1)));
        try (ChildJvm child = new ChildJvm(command, Map.of())) {
            return Cli.rows(child.finish()).toString();
        }
    }

    @Test
    void theSelfTestDoesNotListenOnTheHostsAddress() throws Exception {
        assertThat(inside("selftest --json -d rxe0")).contains("by endpoint", "nothing is left open");
    }

    @Test
    void theDoctorSaysThatTheNamespaceHasNoAddress() throws Exception {
        assertThat(inside("doctor --json -d rxe0"))
                .contains("no routable IP address in this network namespace")
                .doesNotContain("problem");
    }
}

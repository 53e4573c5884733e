package io.verbs4j.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Status;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Guest;
import io.verbs4j.support.LeakingService;
import io.verbs4j.support.Rig;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What an operator sees, against the kernel's own figures. */
@Tag("kernel")
final class OperationsTest {
    private static Map<String, Long> ours() {
        return Cli.rows(Cli.run("counters --json -d rxe0")).stream()
                .collect(Collectors.toMap(
                        row -> row.get("name").getAsString(),
                        row -> row.get("value").getAsLong()));
    }

    @Test
    void countersAgreeWithTheKernelsToolAndShowAReceiverThatPostsNothing() throws Exception {
        long before = Objects.requireNonNull(ours().get("rcvd_rnr_err"));
        try (Rig rig = new Rig(builder -> builder.rnrRetryCount(3))) {
            assertThat(rig.fail(new SendRequest().send().add(rig.random(8), 0, 8))
                            .status())
                    .isEqualTo(Status.RNR_RETRY_EXCEEDED);
        }
        // Connections of earlier tests may still be closing, so both readings are repeated until the port is quiet.
        Eventually.holds("equal counters", () -> {
            JsonObject theirs = JsonParser.parseString(Guest.run("rdma", "-j", "statistic", "show", "link", "rxe0/1"))
                    .getAsJsonArray()
                    .get(0)
                    .getAsJsonObject();
            theirs.remove("ifname");
            theirs.remove("port");
            return ours().equals(theirs.asMap().entrySet().stream()
                    .collect(Collectors.toMap(
                            Map.Entry::getKey, entry -> entry.getValue().getAsLong())));
        });
        assertThat(ours().get("rcvd_rnr_err")).isGreaterThanOrEqualTo(before + 3);
        assertThat(Cli.run("counters -d rxe0").out())
                .containsPattern("rcvd_rnr_err +[1-9][0-9]* +! a peer had no receive");
    }

    @Test
    void pinsNamesTheLeakAndItsTotalIsVmPin() throws Exception {
        try (ChildJvm service = LeakingService.start()) {
            JsonObject row =
                    Cli.rows(Cli.run("pins --json " + service.process().pid())).get(0);
            assertThat(row.get("pinned_bytes").getAsLong())
                    .isGreaterThan(1 << 20)
                    .isEqualTo(row.get("kernel_pinned_bytes").getAsLong());
            assertThat(row.getAsJsonArray("sites").get(0).toString())
                    .contains("LeakingService.serve(LeakingService.java:");
        }
    }
}

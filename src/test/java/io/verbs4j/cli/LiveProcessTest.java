package io.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.LeakingService;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** {@code pins} and {@code counters --pid} against a program that is running. */
final class LiveProcessTest {
    @Test
    void theLeakingLineIsNamedWithoutARestart() throws Exception {
        long pid;
        try (ChildJvm service = LeakingService.start()) {
            pid = service.process().pid();
            JsonObject first =
                    Cli.rows(Cli.run("pins --json --record-sites on " + pid)).get(0);
            JsonObject largest = first.getAsJsonArray("sites").get(0).getAsJsonObject();
            assertThat(largest.get("site").getAsString()).matches(".*LeakingService.serve.LeakingService.java:[0-9]+.");
            assertThat(largest.get("bytes").getAsLong()).isEqualTo(1 << 20);
            assertThat(first.getAsJsonArray("buffer_sites")).isEmpty();

            service.process().getOutputStream().write('\n');
            service.process().getOutputStream().flush();
            service.awaitLine("served 2");
            assertThat(Cli.run("pins --watch 0.01 --count 1 --record-sites off " + pid)
                            .out())
                    .contains(
                            "2097152 bytes in 2 regions [forgotten]",
                            "in 1 buffers of [replies]",
                            "2 were taken while no site",
                            "+0 bytes since");

            List<JsonObject> counters = Cli.rows(Cli.run("counters --json --pid " + pid));
            assertThat(counters)
                    .anyMatch(row -> row.get("name").getAsString().equals("rcvd_rnr_err") && row.has("trouble"))
                    .anyMatch(row -> row.get("name").getAsString().equals("send_requests")
                            && row.get("value").getAsInt() == 1);
        }
        assertThat(Cli.failure(Cli.run("pins " + pid), 1)).contains("there is no process " + pid);
    }

    @Test
    void aProcessThatIsNoJvmIsLeftAlive() throws Exception {
        try (ChildJvm other = new ChildJvm(List.of("sh", "-c", "echo up; read line"), Map.of())) {
            other.awaitLine("up");
            assertThat(Cli.failure(Cli.run("pins " + other.process().pid()), 1)).contains("is not a JVM");
            assertThat(other.process().isAlive()).isTrue();
        }
    }
}

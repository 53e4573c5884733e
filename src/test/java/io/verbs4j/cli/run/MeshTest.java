package io.verbs4j.cli.run;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.gson.JsonObject;
import io.verbs4j.cli.measure.Alarm;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Rank 0 is a process with a launcher's variables. The other ranks are processes too, or scripts in this JVM. */
final class MeshTest {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    private final List<String> problems = new ArrayList<>();
    private final MeshRoot.Listener listener = new MeshRoot.Listener() {
        @Override
        public void row(JsonObject row) {}

        @Override
        public void problem(String text) {
            problems.add(text);
        }
    };

    @Test
    void anMpirunInsideASlurmJobDecidesTheRank() {
        assertThat(MeshPlace.of(Map.of("SLURM_PROCID", "0", "SLURM_NTASKS", "2", "PMI_RANK", "3", "PMI_SIZE", "8")))
                .isEqualTo(new MeshPlace(3, 8));
        assertThatThrownBy(() -> MeshPlace.of(Map.of())).hasMessageContaining("needs a launcher");
        assertThatThrownBy(() -> MeshPlace.of(Map.of("PMI_RANK", "2", "PMI_SIZE", "2")))
                .hasMessageContaining("PMI_RANK");
    }

    @Test
    void aRankThatDiesIsNamedAndTheOtherPairIsReported(@TempDir Path folder) throws Exception {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, LOOPBACK)) {
            port = free.getLocalPort();
        }
        Path page = folder.resolve("mesh.html");
        String words = Cli.quick("pingpong --mesh --root 127.0.0.1 -n 20 -e --verify -p " + port + " --report " + page);
        try (ChildJvm root = Cli.start(Map.of("SLURM_PROCID", "0", "SLURM_NTASKS", "3"), words);
                ChildJvm last = Cli.start(Map.of("OMPI_COMM_WORLD_RANK", "2", "OMPI_COMM_WORLD_SIZE", "3"), words)) {
            root.awaitLine("Listening on");
            try (ControlChannel dying = join(port, new MeshPlace(1, 3))) {
                dying.take(Signal.SERVE);
            }
            ChildJvm.Result result = root.finish();
            assertThat(Cli.failure(result, 1)).contains("rank 1 on elsewhere was lost");
            assertThat(result.out()).hasLineCount(1).contains("\"rank\":0,\"peer_rank\":2", "\"verified\":true");
            assertThat(last.finish().status()).isZero();
            assertThat(page).content().contains("\"mesh_ranks\":3", "was lost");
        }
    }

    @Test
    void aRankThatNeverComesIsNamed() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, LOOPBACK);
                MeshRoot root = new MeshRoot(2, Duration.ofMillis(100), listener)) {
            root.gather(server, Observer.NONE);
        }
        assertThat(problems).hasSize(2).last().asString().startsWith("rank 1 never came");
    }

    @Test
    @SuppressWarnings("try") // the callers only have to be there
    void aSilentCallerDoesNotKeepARankOut() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 3, LOOPBACK);
                Socket silent = new Socket(LOOPBACK, server.getLocalPort());
                ControlChannel rank = join(server.getLocalPort(), new MeshPlace(1, 2));
                ControlChannel own = join(server.getLocalPort(), new MeshPlace(0, 2));
                MeshRoot root = new MeshRoot(2, Duration.ofSeconds(30), listener)) {
            root.gather(server, Observer.NONE);
        }
        assertThat(problems).isEmpty();
    }

    private static ControlChannel join(int port, MeshPlace place) throws IOException {
        ControlChannel channel =
                ControlChannel.open(new Socket(LOOPBACK, port), "rank 0", Duration.ofMinutes(1), new Alarm());
        channel.send(Signal.JOIN, new MeshMember.Join(place, "elsewhere"));
        return channel;
    }
}

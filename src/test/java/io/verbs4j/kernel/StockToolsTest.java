package io.verbs4j.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Guest;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Java at one end, and Debian's unmodified tool at the other. */
@Tag("kernel")
final class StockToolsTest {
    private static final String HOST = "192.0.2.1";
    private static final AtomicInteger PORTS = new AtomicInteger(19_000);

    private static void awaitListener(int port, String... listing) throws Exception {
        Eventually.holds("a listener", () -> Guest.run(listing).contains(":" + port));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            pingpong --peer rc-pingpong -n 50          | ibv_rc_pingpong -g 1 -n 50    | 50 iters in
            bw --peer perftest --op write -n 50        | ib_write_bw -x 1 -F -n 50     | 65536
            bw --peer perftest --op read -n 50         | ib_read_bw -x 1 -F -n 50      | 65536
            bw --peer perftest --op send -n 50         | ib_send_bw -x 1 -F -n 50      | 65536
            bw --peer perftest -n 50 -q 2 -s 64        | ib_write_bw -x 1 -F -n 50 -q 2 -s 64 | 64
            """)
    void inBothRoles(String ours, String theirs, String printed) throws Exception {
        int port = PORTS.incrementAndGet();
        String tool = theirs + " -d rxe0 -p " + port;
        String java = ours + " -d rxe0 --json --timeout 60 -p " + port;
        try (ChildJvm server = Guest.start(tool.split(" ", -1))) {
            awaitListener(port, "ss", "-ltn");
            check(Cli.run(java + " " + HOST), server.finish(), printed);
        }
        FutureTask<ChildJvm.Result> server = new FutureTask<>(() -> Cli.run(java + " --listen"));
        new Thread(server).start();
        awaitListener(port, "ss", "-ltn");
        try (ChildJvm client = Guest.start((tool + " " + HOST).split(" ", -1))) {
            ChildJvm.Result result = client.finish();
            check(ConnectionRig.await(server), result, printed);
        }
    }

    private static void check(ChildJvm.Result ours, ChildJvm.Result theirs, String printed) {
        assertThat(theirs.status()).as("%s%n%s", theirs, ours).isZero();
        assertThat(theirs.out()).contains(printed);
        assertThat(Cli.rows(ours))
                .singleElement()
                .matches(row -> row.get("iterations").getAsInt() == 50);
    }
}

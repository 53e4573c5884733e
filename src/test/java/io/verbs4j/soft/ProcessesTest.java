package io.verbs4j.soft;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionHandler;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.ConnectionRig.Ends;
import io.verbs4j.support.Footprint;
import io.verbs4j.support.Guest;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Programs of several processes, and one with many connections. */
final class ProcessesTest {
    private static final HexFormat HEX = HexFormat.of();
    private static final int ADDS = 100_000;

    @Test
    void fourProcessesAddToOneCounterAndTheTotalIsExact() throws Exception {
        List<ChildJvm> children = new ArrayList<>();
        try (ConnectionRig rig = new ConnectionRig()) {
            RegisteredBuffer counter = rig.buffer(8, Access.REMOTE_ATOMIC);
            for (int child = 0; child < 4; child++) {
                children.add(new ChildJvm(
                        List.of(),
                        Map.of(),
                        Adder.class,
                        Integer.toString(rig.listener.localAddress().getPort()),
                        HEX.formatHex(counter.remote().toBytes())));
            }
            // None is answered before all have asked, so that they run at once.
            List<ConnectionRequest> requests =
                    List.of(rig.nextRequest(), rig.nextRequest(), rig.nextRequest(), rig.nextRequest());
            for (ConnectionRequest request : requests) {
                request.accept(rig.newServer());
            }
            long sumOfFetched = 0;
            for (ChildJvm child : children) {
                sumOfFetched += Long.parseLong(child.finish().out().strip());
            }

            assertThat(counter.getLong(0)).isEqualTo(4 * ADDS);
            assertThat(sumOfFetched).as("each value was fetched once").isEqualTo(4L * ADDS * (4 * ADDS - 1) / 2);
        } finally {
            for (ChildJvm child : children) {
                child.close();
            }
        }
    }

    static final class Adder {
        public static void main(String[] arguments) throws Exception {
            try (ConnectionRig rig = new ConnectionRig()) {
                RegisteredBuffer fetched = rig.buffer(8, Access.LOCAL_WRITE);
                RemoteBuffer counter = RemoteBuffer.fromBytes(HEX.parseHex(arguments[1]));
                QueuePair pair = rig.newClient();
                pair.connect(new InetSocketAddress(rig.host, Integer.parseInt(arguments[0])), ConnectionRig.PATIENT);
                CompletionHandler handler = CompletionHandler.throwing(done -> {});
                long sum = 0;
                for (int add = 0; add < ADDS; add++) {
                    pair.sends().fetchAndAdd(add, fetched, 0, counter, 0, 1);
                    pair.sends().submit();
                    if (rig.clientCompletions.poll(handler, 1, PATIENCE) != 1) {
                        throw new AssertionError("no completion");
                    }
                    sum += fetched.getLong(0);
                }
                System.out.println(sum);
            }
        }
    }

    @Test
    void aThousandConnectionsCostNoMoreEachThanAHundred() throws Exception {
        ChildJvm.Result result =
                ChildJvm.run(List.of("-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"), Map.of(), Crowd.class);
        assertThat(result.status()).as("%s", result).isZero();
        long[] figures = Stream.of(result.out().strip().split(" ", -1))
                .mapToLong(Long::parseLong)
                .toArray();

        System.out.println("bytes for each connection of 100 and of 1,000, with threads: " + Arrays.toString(figures));
        assertThat(figures[2]).isPositive().isLessThanOrEqualTo(figures[0] * 3 / 2);
        assertThat(figures[3]).isLessThanOrEqualTo(figures[1] + 2);
    }

    /** Prints the bytes for each connection, and the threads, at 100 and at 1,000. Both ends are in this process. */
    static final class Crowd {
        public static void main(String[] arguments) throws Exception {
            try (ConnectionRig rig = new ConnectionRig("soft0", 1100)) {
                for (int warm = 0; warm < 300; warm++) {
                    rig.connect().close();
                }
                // The monitor starts after a second, and loads hundreds of classes.
                Thread.sleep(1500);
                long before = memory();
                List<Ends> all = new ArrayList<>();
                for (int count : new int[] {100, 1000}) {
                    while (all.size() < count) {
                        all.add(rig.connect());
                    }
                    System.out.print(
                            (memory() - before) / count + " " + Footprint.now().threads() + " ");
                }
                for (Ends ends : all) {
                    rig.exchange(ends);
                }
            }
        }

        /** The heap is resident from the start, so its use is counted apart. */
        private static long memory() throws IOException {
            System.gc();
            return Runtime.getRuntime().totalMemory()
                    - Runtime.getRuntime().freeMemory()
                    + 1024 * Guest.status("VmRSS");
        }
    }
}

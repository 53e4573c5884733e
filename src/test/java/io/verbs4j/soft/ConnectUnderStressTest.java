package io.verbs4j.soft;

import static io.verbs4j.support.ConnectionRig.PATIENT;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.QueuePair;
import io.verbs4j.internal.ibverbs.SoftLibrary;
import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.model.RdmaException;
import io.verbs4j.support.Ballast;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.testing.SoftwareDevice;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Listening, connecting and accepting in a JVM that is out of heap or of stack. */
final class ConnectUnderStressTest {

    @ParameterizedTest
    @ValueSource(strings = {"heap", "stack"})
    void everythingWorksAfterwardsAndNothingLeaks(String shortage) throws Exception {
        ChildJvm.Result result = ChildJvm.run(
                List.of("-Xmx24m", "-XX:-UseTLAB", "-Xss256k"), Map.of(), ConnectUnderStressTest.class, shortage);

        assertThat(result.status()).as("%s", result).isZero();
    }

    public static void main(String[] arguments) throws Exception {
        try (ConnectionRig rig = new ConnectionRig()) {
            rig.exchange(rig.connect());
            if (arguments[0].equals("heap")) {
                withoutHeap(rig);
            } else {
                withoutStack(rig);
            }
            rig.exchange(rig.connect());
        }
        assertThat(SoftwareDevice.objects()).isZero();
    }

    /** One handshake's deadline, and another's events, come while the heap is full. */
    private static void withoutHeap(ConnectionRig rig) throws Exception {
        InetSocketAddress deaf =
                rig.device.listen(new InetSocketAddress(rig.host, 0)).localAddress();
        ConnectionRig.failureOf(rig.newClient().connectAsync(deaf, PATIENT.withTimeout(Duration.ofMillis(20))));
        CompletableFuture<Connection> overdue =
                rig.newClient().connectAsync(deaf, PATIENT.withTimeout(Duration.ofMillis(600)));
        QueuePair server = rig.newServer();
        SoftwareDevice.holdHandshakes(true);
        CompletableFuture<Connection> held = rig.startConnect(rig.newClient());
        long release = SoftLibrary.get().address("softverbs_hold_cm");
        PointerCall.call(release, 1, 0);

        Ballast.fill();
        PointerCall.call(release, 0, 0);
        Thread.sleep(1000);
        Ballast.drop();

        assertThat(ConnectionRig.failureOf(overdue).reason()).isEqualTo(RdmaException.Reason.TIMED_OUT);
        rig.exchange(ConnectionRig.finish(held, rig.listener, server));
    }

    private static void withoutStack(ConnectionRig rig) throws Exception {
        for (InetSocketAddress address : List.of(new InetSocketAddress(rig.host, 0), new InetSocketAddress(0))) {
            rig.device.listen(address).close();
            atEveryDepth(() -> rig.device.listen(address)).close();
        }
        QueuePair client = rig.newClient();
        QueuePair server = rig.newServer();
        CompletableFuture<Connection> attempt = atEveryDepth(() -> rig.startConnect(client));
        ConnectionRequest request = atEveryDepth(rig::nextRequest);
        Connection accepted = atEveryDepth(() -> request.accept(server, PATIENT));
        rig.exchange(new ConnectionRig.Ends(ConnectionRig.await(attempt), accepted));
    }

    /** Tries a call with no stack left, and then with one more frame at a time, until it returns. */
    @SuppressWarnings("InfiniteRecursion") // until the overflow
    private static <T> T atEveryDepth(Callable<T> call) throws Exception {
        try {
            return atEveryDepth(call);
        } catch (StackOverflowError full) {
            return call.call();
        }
    }
}

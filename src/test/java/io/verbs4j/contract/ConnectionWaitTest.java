package io.verbs4j.contract;

import static io.verbs4j.support.ConnectionRig.PATIENT;
import static io.verbs4j.support.ConnectionRig.await;
import static io.verbs4j.support.ConnectionRig.failureOf;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.GateProbe;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.ConnectionRig.Ends;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.TestDevice;
import java.lang.ref.WeakReference;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.Lock;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Waits on listeners and connections end on time, and with the objects that they need. */
final class ConnectionWaitTest {
    private static final Duration BRIEFLY = Duration.ofMillis(50);

    private final ConnectionRig rig = new ConnectionRig();
    private final ExecutorService threads = Executors.newCachedThreadPool();

    @AfterEach
    void close() {
        threads.shutdownNow();
        rig.close();
    }

    @Test
    void everyTimedWaitEndsWhileAnotherThreadsCallHasTheDevice() throws Exception {
        Ends ends = rig.connect();
        InetSocketAddress address = rig.listener.localAddress();
        InetSocketAddress deaf =
                rig.device.listen(new InetSocketAddress(rig.host, 0)).localAddress();
        CompletableFuture<Connection> waiting = rig.startConnect(rig.newClient());
        ConnectionRequest request = rig.nextRequest();
        ConnectOptions brief = PATIENT.withTimeout(BRIEFLY);
        QueuePair spare = rig.newServer();
        QueuePair early = rig.newClient();
        // Holding the lock is all that a slow control call does to other threads, and no real one is sure to be slow.
        Lock lock = GateProbe.deviceLock(rig.device);

        lock.lock();
        try {
            CompletableFuture<Connection> underWay = early.connectAsync(deaf, brief);
            assertThat(await(threads.submit(() -> rig.listener.nextRequest(BRIEFLY))))
                    .isEmpty();
            assertThat(await(threads.submit(() -> ends.client().awaitDisconnect(BRIEFLY)))
                            .booleanValue())
                    .isFalse();
            for (Future<?> wait : List.of(
                    underWay,
                    threads.submit(() -> spare.connect(address, brief)),
                    CompletableFuture.completedFuture(spare)
                            .thenComposeAsync(pair -> pair.connectAsync(address, brief), threads),
                    threads.submit(() -> request.accept(spare, brief)),
                    threads.submit(() -> rig.listener.accept(spare, BRIEFLY)))) {
                assertThat(failureOf(wait).reason()).isEqualTo(Reason.TIMED_OUT);
            }
        } finally {
            lock.unlock();
        }

        Connection server = request.accept(spare, PATIENT);
        rig.exchange(new Ends(await(waiting), server));
        rig.exchange(rig.connect(rig.afterUnfinishedAttempt(early), rig.newServer()));
    }

    @Test
    void anAcceptEndsWhenItsQueuePairIsClosedAndLosesNoRequest() throws Exception {
        QueuePair server = rig.newServer();
        FutureTask<Connection> accept = new FutureTask<>(() -> rig.listener.accept(server, Duration.ofDays(1)));
        Thread thread = new Thread(accept);
        thread.start();
        Eventually.holds(
                "the wait",
                () -> Stream.of(thread.getStackTrace())
                        .anyMatch(frame -> frame.getClassName().endsWith("CountDownLatch")));

        server.close();

        assertThat(failureOf(accept).reason()).isEqualTo(Reason.CLOSED);
        rig.exchange(rig.connect());
    }

    @Test
    void aFailedRequestEndsTheConnectionAtBothEnds() throws Exception {
        Ends ends = rig.connect();
        RegisteredBuffer buffer = rig.buffer(8, TestDevice.readTarget(rig.device));
        CompletableFuture<Connection> notice = ends.client().onDisconnect();

        ends.client().queuePair().sends().read(1, buffer, 0, 8, RemoteBuffer.of(4096, 8, 12345), 0);
        ends.client().queuePair().sends().submit();

        assertThat(Outcomes.await(rig.clientCompletions, 1).get(0).succeeded()).isFalse();
        assertThat(await(notice).isConnected()).isFalse();
        assertThat(ends.server().awaitDisconnect(PATIENCE)).isTrue();
    }

    @Test
    void aCancelledFutureIsForgotten() throws Exception {
        Connection connection = rig.connect().client();
        List<WeakReference<Future<?>>> futures =
                List.of(cancelled(connection.onDisconnect()), cancelled(rig.listener.nextRequestAsync()));

        Eventually.holds("a collection", () -> {
            System.gc();
            return futures.stream().allMatch(future -> future.get() == null);
        });
        assertThat(connection.isConnected()).isTrue();
    }

    private static WeakReference<Future<?>> cancelled(Future<?> future) {
        future.cancel(false);
        return new WeakReference<>(future);
    }
}

package io.verbs4j.contract;

import static io.verbs4j.support.ConnectionRig.DEPTH;
import static io.verbs4j.support.ConnectionRig.PATIENT;
import static io.verbs4j.support.ConnectionRig.await;
import static io.verbs4j.support.ConnectionRig.failureOf;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Listener;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.RequestFailure;
import io.verbs4j.model.Status;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.ConnectionRig.Ends;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.TestDevice;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How connections end. */
final class ConnectionEndTest {
    private static final int RACES = 4;

    private final ConnectionRig rig = new ConnectionRig();
    private final ExecutorService threads = Executors.newCachedThreadPool();

    @AfterEach
    void close() {
        threads.shutdownNow();
        rig.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aDisconnectIsNoticedAndFlushesBothEnds(boolean byClient) throws Exception {
        Ends ends = rig.connect();
        Connection leaver = byClient ? ends.client() : ends.server();
        Connection left = byClient ? ends.server() : ends.client();
        RegisteredBuffer buffer = rig.buffer(8, Access.LOCAL_WRITE);
        for (Connection end : List.of(leaver, left)) {
            end.queuePair().receives().receive(1, buffer);
            end.queuePair().receives().submit();
        }
        CompletableFuture<Connection> notice = left.onDisconnect();
        assertThat(left.awaitDisconnect(Duration.ZERO)).isFalse();

        leaver.disconnect();
        leaver.disconnect();

        assertThat(await(notice)).isSameAs(left);
        assertThat(List.of(leaver, left))
                .noneMatch(Connection::isConnected)
                .allMatch(end -> end.queuePair().isOpen());
        RequestFailure here = onlyFailure(byClient ? rig.clientCompletions : rig.serverCompletions);
        RequestFailure there = onlyFailure(byClient ? rig.serverCompletions : rig.clientCompletions);
        assertThat(List.of(here.status(), there.status())).containsOnly(Status.FLUSHED);
        assertThat(here.message()).contains("ended on this side");
        // On iWARP the flush can come before the event that gives its reason.
        if (!TestDevice.isIwarp(rig.device)) {
            assertThat(there.message()).contains("the peer disconnected");
        }
    }

    @Test
    void aSendAfterTheDisconnectFailsWithThatCause() throws Exception {
        Ends ends = rig.connect();
        ends.server().close();
        assertThat(ends.client().awaitDisconnect(PATIENCE)).isTrue();

        ends.client().queuePair().sends().send(1, rig.buffer(8));
        ends.client().queuePair().sends().submit();

        assertThat(onlyFailure(rig.clientCompletions).message()).contains("the peer disconnected");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aConnectionAndItsQueuePairCloseTogether(boolean byQueuePair) throws Exception {
        Ends ends = rig.connect();

        if (byQueuePair) {
            ends.client().queuePair().close();
        } else {
            ends.client().close();
        }

        assertThat(ends.client().isOpen()).isFalse();
        assertThat(ends.client().queuePair().isOpen()).isFalse();
        assertThat(await(ends.client().onDisconnect())).isSameAs(ends.client());
        assertThat(ends.server().awaitDisconnect(PATIENCE)).isTrue();
    }

    @Test
    void aResetQueuePairConnectsAgain() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.CONNECT_BY_ENDPOINT);
        Ends first = rig.connect();
        QueuePair client = first.client().queuePair();

        client.modify(QueuePairAttributes.of(QueuePairState.RESET));
        assertThat(first.server().awaitDisconnect(PATIENCE)).isTrue();
        Ends second = rig.connect(client, rig.newServer());
        first.close();

        rig.exchange(second);
    }

    @Test
    void racingDisconnectsAndClosesGiveEachSendOneCallback() throws Exception {
        boolean sendsWait = rig.device.supports(Capability.RNR_RETRY);
        RegisteredBuffer buffer = rig.buffer(8);
        for (int round = 0; round < RACES; round++) {
            Ends ends = rig.connect();
            Connection client = ends.client();
            // With no receive at the other end, these stay outstanding.
            for (int token = 0; token < DEPTH; token++) {
                client.queuePair().sends().send(token, buffer);
            }
            client.queuePair().sends().submit();

            race(
                    round,
                    client::close,
                    client::close,
                    client::disconnect,
                    client.queuePair()::close,
                    ends.server()::close);

            List<Outcome> outcomes = Outcomes.await(rig.clientCompletions, DEPTH);
            assertThat(outcomes).noneMatch(outcome -> sendsWait && outcome.succeeded());
            assertThat(outcomes.stream().mapToLong(Outcome::token).toArray())
                    .containsExactlyInAnyOrder(LongStream.range(0, DEPTH).toArray());
            assertThat(rig.clientCompletions.poll(new Outcomes(), 1)).isZero();
        }
    }

    @Test
    void closingWhileTheReplyArrivesLeavesNoHalfMadeConnection() throws Exception {
        for (int round = 0; round < RACES; round++) {
            try (QueuePair client = rig.newClient();
                    QueuePair server = rig.newServer()) {
                CompletableFuture<Connection> attempt = rig.startConnect(client);
                ConnectionRequest request = rig.nextRequest();
                AtomicReference<CompletableFuture<Connection>> answer = new AtomicReference<>();

                race(round, client::close, () -> answer.set(request.acceptAsync(server, PATIENT)));

                for (CompletableFuture<Connection> side : List.of(attempt, answer.get())) {
                    Throwable failure =
                            await(side.thenCompose(Connection::onDisconnect).handle((ended, e) -> e));
                    if (failure != null) {
                        assertThat(failure).hasCauseInstanceOf(RdmaException.class);
                        assertThat(failureOf(side).reason()).as("%s", failure).isNotEqualTo(Reason.TIMED_OUT);
                    }
                }
            }
        }
        rig.exchange(rig.connect());
    }

    @Test
    void closingTheDeviceEndsEveryWait() throws Exception {
        Ends ends = rig.connect();
        Listener idle = rig.device.listen(new InetSocketAddress(rig.host, 0));
        Future<Optional<ConnectionRequest>> request = threads.submit(() -> idle.nextRequest(Duration.ofDays(1)));
        Future<Boolean> ended = threads.submit(() -> ends.client().awaitDisconnect(Duration.ofDays(1)));
        CompletableFuture<Connection> attempt = rig.startConnect(rig.newClient());

        rig.device.close();

        assertThat(failureOf(request).reason()).isEqualTo(Reason.CLOSED);
        assertThat(await(ended)).isTrue();
        assertThat(failureOf(attempt).reason()).isEqualTo(Reason.CLOSED);
    }

    private static RequestFailure onlyFailure(CompletionQueue completions) throws InterruptedException {
        Outcome outcome = Outcomes.await(completions, 1).get(0);
        assertThat(outcome.succeeded()).isFalse();
        return outcome.failure();
    }

    private void race(long seed, Runnable... actions) throws InterruptedException {
        List<Runnable> order = new ArrayList<>(List.of(actions));
        Collections.shuffle(order, new Random(seed));
        CyclicBarrier start = new CyclicBarrier(actions.length);
        List<Future<?>> running = new ArrayList<>();
        for (Runnable action : order) {
            running.add(threads.submit(() -> {
                start.await();
                action.run();
                return null;
            }));
        }
        for (Future<?> each : running) {
            await(each);
        }
    }
}

package io.verbs4j.contract;

import static io.verbs4j.support.ConnectionRig.PATIENT;
import static io.verbs4j.support.ConnectionRig.await;
import static io.verbs4j.support.ConnectionRig.failureOf;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Listener;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.model.Access;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.ConnectionRejectedException;
import io.verbs4j.model.ConnectionRejectedException.Kind;
import io.verbs4j.model.Limit;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.ConnectionRig.Ends;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.TestDevice;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import org.assertj.core.api.ThrowingConsumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Connections that are never made. */
final class ConnectionFailureTest {
    private static final Duration BRIEFLY = Duration.ofMillis(50);

    private final ConnectionRig rig = new ConnectionRig();

    @AfterEach
    void close() {
        rig.close();
    }

    @Test
    void aPortWithNoListenerRefusesAndIsNamed() {
        InetSocketAddress dead = rig.deadAddress();

        RdmaException failure =
                catchThrowableOfType(RdmaException.class, () -> rig.newClient().connect(dead, PATIENT));

        assertThat(failure.reason()).isEqualTo(Reason.REFUSED);
        assertThat(failure.isTransient()).isTrue();
        assertThat(failure).hasMessageContaining(rig.host.getHostAddress() + ":" + dead.getPort());
    }

    @Test
    void aRefusedQueuePairKeepsItsReceivesAndTriesAgain() throws Exception {
        QueuePair client = rig.newClient();
        RegisteredBuffer buffer = rig.buffer(16, Access.LOCAL_WRITE);
        client.receives().receive(7, buffer, 8, 8);
        client.receives().submit();
        InetSocketAddress dead = rig.deadAddress();
        for (int i = 0; i < 20; i++) {
            assertThat(failureOf(client.connectAsync(dead, PATIENT)).reason()).isEqualTo(Reason.REFUSED);
        }

        SendQueue sends =
                rig.connect(client, rig.newServer()).server().queuePair().sends();
        sends.send(1, buffer, 0, 8);
        sends.submit();

        assertThat(Outcomes.awaitSuccess(rig.clientCompletions, 1).get(0).token())
                .isEqualTo(7);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 3, 56})
    void aRejectionCarriesItsPrivateData(int length) throws Exception {
        byte[] reason = new byte[length];
        new Random(length).nextBytes(reason);
        CompletableFuture<Connection> attempt = rig.startConnect(rig.newClient());

        rig.nextRequest().reject(reason);

        assertThat(failureOf(attempt)).isInstanceOfSatisfying(ConnectionRejectedException.class, rejection -> {
            ConnectionRig.assertPadded(rejection.privateData(), reason);
            assertThat(rejection.kind()).isEqualTo(Kind.APPLICATION);
            assertThat(rejection.isTransient()).isFalse();
            assertThat(rejection)
                    .hasMessageContaining(":" + rig.listener.localAddress().getPort());
        });
    }

    @Test
    void oversizedPrivateDataIsRefusedWithTheLimit() throws Exception {
        CompletableFuture<Connection> attempt = rig.startConnect(rig.newClient());
        ConnectionRequest request = rig.nextRequest();

        Map<Limit, ThrowingConsumer<byte[]>> steps = Map.of(
                Limit.CONNECT_PRIVATE_DATA,
                data -> rig.newClient().connect(rig.listener.localAddress(), PATIENT.withPrivateData(data)),
                Limit.ACCEPT_PRIVATE_DATA,
                data -> request.accept(rig.newServer(), PATIENT.withPrivateData(data)),
                Limit.REJECT_PRIVATE_DATA,
                request::reject);
        steps.forEach((limit, step) -> {
            int most = (int) rig.device.info().limit(limit);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> step.accept(new byte[most + 1]))
                    .withMessageContaining("to " + most);
        });

        Connection server = request.accept(rig.newServer(), PATIENT);
        rig.exchange(new Ends(await(attempt), server));
    }

    @Test
    void anUnansweredConnectTimesOutAndCanTryAgain() throws Exception {
        QueuePair client = rig.newClient();
        Listener deaf = rig.device.listen(new InetSocketAddress(rig.host, 0));

        RdmaException failure = failureOf(client.connectAsync(deaf.localAddress(), PATIENT.withTimeout(BRIEFLY)));

        assertThat(failure.reason()).isEqualTo(Reason.TIMED_OUT);
        assertThat(failure)
                .hasMessageContainingAll("50 ms", ":" + deaf.localAddress().getPort());
        rig.exchange(rig.connect(rig.afterUnfinishedAttempt(client), rig.newServer()));
    }

    @Test
    void acceptingARequestWhoseSenderHasGoneFails() throws Exception {
        QueuePair client = rig.newClient();
        CompletableFuture<Connection> attempt = rig.startConnect(client);
        ConnectionRequest request = rig.nextRequest();

        client.close();

        assertThat(failureOf(attempt).reason()).isEqualTo(Reason.CLOSED);
        CompletableFuture<Connection> answer = request.acceptAsync(rig.newServer(), PATIENT);
        if (TestDevice.isIwarp(rig.device)) {
            // iWARP cannot withdraw a request, so the server may learn only from a disconnect.
            boolean ended = await(answer.thenCompose(Connection::onDisconnect)
                    .handle((connection, e) -> e == null || e.getCause() instanceof RdmaException));
            assertThat(ended).isTrue();
        } else {
            assertThat(failureOf(answer).reason()).isIn(Reason.REFUSED, Reason.REJECTED);
        }
    }

    @Test
    void cancellingAConnectFreesTheQueuePair() throws Exception {
        QueuePair client = rig.newClient();
        CompletableFuture<Connection> attempt = rig.startConnect(client);
        ConnectionRequest abandoned = rig.nextRequest();

        assertThat(attempt.cancel(false)).isTrue();
        abandoned.reject();

        rig.exchange(rig.connect(rig.afterUnfinishedAttempt(client), rig.newServer()));
    }

    @Test
    void interruptingAConnectFreesTheQueuePair() throws Exception {
        QueuePair client = rig.newClient();
        FutureTask<Connection> attempt = new FutureTask<>(() -> client.connect(rig.listener.localAddress(), PATIENT));
        Thread thread = new Thread(attempt);
        thread.start();
        ConnectionRequest abandoned = rig.nextRequest();

        thread.interrupt();

        assertThatThrownBy(attempt::get).hasCauseInstanceOf(InterruptedException.class);
        abandoned.reject();
        rig.exchange(rig.connect(rig.afterUnfinishedAttempt(client), rig.newServer()));
    }

    @Test
    void closingAListenerRejectsItsRequestsAndEndsItsWaits() throws Exception {
        CompletableFuture<Connection> attempt = rig.startConnect(rig.newClient());
        ConnectionRequest request = rig.nextRequest();
        CompletableFuture<ConnectionRequest> next = rig.listener.nextRequestAsync();

        rig.listener.close();

        assertThat(request.isOpen()).isFalse();
        assertThat(failureOf(attempt))
                .isInstanceOfSatisfying(
                        ConnectionRejectedException.class,
                        rejection -> assertThat(rejection.kind()).isEqualTo(Kind.LISTENER_CLOSED))
                .matches(RdmaException::isTransient);
        assertThat(failureOf(next).reason()).isEqualTo(Reason.CLOSED);
        assertThatThrownBy(() -> rig.listener.nextRequest(PATIENCE)).hasMessageContaining("was closed");
    }

    @Test
    void aListenerThatNobodyCallsTimesOutAndLosesNoLaterRequest() throws Exception {
        QueuePair server = rig.newServer();

        assertThat(rig.listener.nextRequest(Duration.ZERO)).isEmpty();
        assertThat(rig.listener.nextRequestAsync().cancel(false)).isTrue();
        assertThat(catchThrowableOfType(RdmaException.class, () -> rig.listener.accept(server, BRIEFLY))
                        .reason())
                .isEqualTo(Reason.TIMED_OUT);

        rig.exchange(rig.connect(rig.newClient(), server));
    }

    @Test
    void aRequestBeyondTheBacklogIsToldToTryAgain() throws Exception {
        Listener narrow = rig.device.listen(new InetSocketAddress(rig.host, 0), 1);
        CompletableFuture<Connection> first = rig.newClient().connectAsync(narrow.localAddress(), PATIENT);
        CompletableFuture<Connection> second = rig.newClient().connectAsync(narrow.localAddress(), PATIENT);

        assertThat(failureOf(CompletableFuture.anyOf(first, second)))
                .isInstanceOfSatisfying(
                        ConnectionRejectedException.class,
                        rejection -> assertThat(rejection.kind()).isEqualTo(Kind.BACKLOG_FULL))
                .matches(RdmaException::isTransient)
                .hasMessageContaining("backlog full");

        rig.exchange(ConnectionRig.finish(first.isDone() ? second : first, narrow, rig.newServer()));
    }

    @Test
    void anAddressIsTakenUntilItsListenerCloses() throws Exception {
        InetSocketAddress address = rig.listener.localAddress();
        Ends ends = rig.connect();

        RdmaException failure = catchThrowableOfType(RdmaException.class, () -> rig.device.listen(address));
        assertThat(failure.reason()).isEqualTo(Reason.ADDRESS_IN_USE);
        assertThat(failure).hasMessageContaining(":" + address.getPort());

        rig.listener.close();
        assertThat(rig.device.listen(address).localAddress()).isEqualTo(address);
        rig.exchange(ends);
    }

    @Test
    void misuseIsRefusedBeforeAnyPeerIsInvolved() throws Exception {
        InetSocketAddress address = rig.listener.localAddress();
        InetSocketAddress unresolved = InetSocketAddress.createUnresolved("no-such-host.invalid", 1);
        ConnectOptions fromIpv6 = PATIENT.withSource(new InetSocketAddress(InetAddress.getByName("::"), 0));
        QueuePair connected = rig.connect().client().queuePair();

        assertThatIllegalArgumentException()
                .isThrownBy(() -> rig.newClient().connect(unresolved))
                .withMessageContaining("no-such-host.invalid");
        assertThatIllegalArgumentException().isThrownBy(() -> rig.device.listen(unresolved));
        assertThatIllegalArgumentException().isThrownBy(() -> rig.device.listen(address, 0));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> rig.newClient().connect(address, fromIpv6))
                .withMessageContaining("IPv6");
        assertThatIllegalStateException()
                .isThrownBy(() -> connected.connect(address))
                .withMessageContaining("in use");
        assertThatIllegalStateException()
                .isThrownBy(() -> rig.listener.accept(connected, PATIENCE))
                .withMessageContaining("in use");
    }

    @Test
    void aRequestIsAnsweredOnceAndOnlyOnItsOwnDevice() throws Exception {
        CompletableFuture<Connection> attempt = rig.startConnect(rig.newClient());
        ConnectionRequest request = rig.nextRequest();
        try (ConnectionRig other = new ConnectionRig()) {
            assertThatIllegalArgumentException().isThrownBy(() -> request.accept(other.newServer()));
        }

        Connection server = request.accept(rig.newServer(), PATIENT);
        request.reject();

        assertThatIllegalStateException().isThrownBy(() -> request.accept(rig.newServer()));
        rig.exchange(new Ends(await(attempt), server));
    }
}

package io.verbs4j.windows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.Listener;
import io.verbs4j.MemoryWindow;
import io.verbs4j.QueuePair;
import io.verbs4j.ReceiveQueue;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.ConnectionRejectedException;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.Status;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** What the back end must get right on each kind of provider: as documented or like the open ConnectX one, and quick or late. */
@Tag("windows")
@Tag("networkdirect")
@ParameterizedClass
@ValueSource(ints = {0, 1, 2, 3})
final class NetworkDirectTest {
    private static final TestBackEnd STAND_IN = TestBackEnd.NETWORK_DIRECT;

    private final boolean connectX;
    private final long usualBehaviour;
    private final long objects = STAND_IN.hook("References");
    private final long calls = STAND_IN.hook("PendingCalls");
    private final ConnectionRig rig;

    NetworkDirectTest(int behaviour) {
        connectX = (behaviour & 1) != 0;
        usualBehaviour = STAND_IN.hook("Behave", behaviour);
        rig = new ConnectionRig();
    }

    @AfterEach
    void nothingIsLeft() {
        rig.close();
        STAND_IN.hook("Behave", usualBehaviour);
        assertThat(List.of(STAND_IN.hook("References"), STAND_IN.hook("PendingCalls")))
                .containsExactly(objects, calls);
    }

    @Test
    void theCapabilitiesFollowTheProvider() {
        assertThat(rig.device.info().provider()).isEqualTo("networkdirect");
        assertThat(rig.device.supports(Capability.COMPLETION_QUEUE_RESIZE)).isEqualTo(!connectX);
        assertThat(rig.device.supports(Capability.SHARED_QUEUE_LIMIT)).isEqualTo(!connectX);
        assertThat(rig.domain
                        .queuePair(rig.clientCompletions)
                        .maxInline(64)
                        .build()
                        .maxInline())
                .isEqualTo(64);
        assertThatThrownBy(rig.newClient()::endpoint).hasMessageContaining("CONNECT_BY_ENDPOINT");
    }

    @Test
    void aQueuePairKeepsItsReceivesThroughEveryKindOfRefusal() throws Exception {
        QueuePair client = rig.newClient();
        RegisteredBuffer buffer = rig.buffer(16, Access.LOCAL_WRITE);
        client.receives().receive(7, buffer, 8, 8);
        client.receives().submit();

        assertThat(ConnectionRig.failureOf(client.connectAsync(rig.deadAddress(), ConnectionRig.PATIENT))
                        .reason())
                .isEqualTo(Reason.REFUSED);
        InetSocketAddress nobody = new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 9}), 7471);
        assertThat(ConnectionRig.failureOf(client.connectAsync(nobody, ConnectionRig.PATIENT))
                        .reason())
                .isEqualTo(Reason.UNREACHABLE);
        STAND_IN.hook("TimeOutNextConnect");
        assertThat(ConnectionRig.failureOf(rig.startConnect(client)).reason()).isEqualTo(Reason.TIMED_OUT);
        CompletableFuture<Connection> rejected = rig.startConnect(client);
        rig.nextRequest().reject(new byte[] {5});
        assertThat(ConnectionRig.failureOf(rejected))
                .isInstanceOfSatisfying(
                        ConnectionRejectedException.class,
                        e -> ConnectionRig.assertPadded(e.privateData(), new byte[] {5}));

        SendQueue answers =
                rig.connect(client, rig.newServer()).server().queuePair().sends();
        buffer.putLong(0, 42);
        answers.send(1, buffer, 0, 8);
        answers.submit();
        assertThat(Outcomes.awaitSuccess(rig.clientCompletions, 1).get(0).token())
                .isEqualTo(7);
        assertThat(buffer.getLong(8)).isEqualTo(42);
    }

    @Test
    void anAcceptPassesOverAnAbandonedRequest() throws Exception {
        CompletableFuture<Connection> abandoned = rig.newClient()
                .connectAsync(
                        rig.listener.localAddress(), ConnectOptions.defaults().withTimeout(Duration.ofMillis(300)));
        assertThat(ConnectionRig.failureOf(abandoned).reason()).isEqualTo(Reason.TIMED_OUT);
        CompletableFuture<Connection> attempt = rig.startConnect(rig.newClient());

        Connection accepted = rig.listener.accept(rig.newServer(), TestDevice.PATIENCE);
        rig.exchange(new ConnectionRig.Ends(ConnectionRig.await(attempt), accepted));
    }

    @Test
    void aWildcardListenerOutlivesItsThreadAndAgreesOnReadDepths() throws Exception {
        Listener listener = WinVerbsTest.onThreadThatEnds(() -> rig.device.listen(new InetSocketAddress(0)));
        QueuePair client = rig.domain
                .queuePair(rig.clientCompletions)
                .responderDepth(0)
                .initiatorDepth(3)
                .build();
        QueuePair server = rig.newServer();
        rig.exchange(ConnectionRig.finish(
                client.connectAsync(
                        new InetSocketAddress(rig.host, listener.localAddress().getPort()), ConnectionRig.PATIENT),
                listener,
                server));

        assertThat(server.settings().get(QueuePairAttribute.INITIATOR_DEPTH)).contains(0);
        assertThat(server.settings().get(QueuePairAttribute.RESPONDER_DEPTH)).contains(3);
        assertThat(catchThrowableOfType(RdmaException.class, () -> rig.device.listen(listener.localAddress()))
                        .reason())
                .isEqualTo(Reason.ADDRESS_IN_USE);
    }

    @Test
    void aWindowOpensItsRangeUntilItIsInvalidated() throws Exception {
        ConnectionRig.Ends ends = rig.connect();
        SendQueue owner = ends.server().queuePair().sends();
        SendQueue writer = ends.client().queuePair().sends();
        RegisteredBuffer memory = rig.buffer(16, Access.LOCAL_WRITE, Access.WINDOW_BIND);
        MemoryWindow window = rig.domain.newMemoryWindow();
        owner.bind(1, window, memory, 8, 8, Set.of(Access.REMOTE_WRITE));
        RemoteBuffer granted = window.remote();
        memory.putLong(0, 42);
        writer.write(2, memory, 0, 8, granted, 0);
        writer.submit();
        Outcomes.awaitSuccess(rig.clientCompletions, 1);
        assertThat(memory.getLong(8)).isEqualTo(42);

        owner.invalidate(3, window);
        owner.send(4, memory, 0, 0);
        ends.client().queuePair().receives().receive(5, memory, 0, 0);
        ends.client().queuePair().receives().submit();
        owner.submit();
        assertThat(Outcomes.awaitSuccess(rig.serverCompletions, 3))
                .map(Outcome::token)
                .containsExactly(1L, 3L, 4L);
        Outcomes.awaitSuccess(rig.clientCompletions, 1);
        writer.write(6, memory, 0, 8, granted, 0);
        writer.submit();
        assertThat(Outcomes.await(rig.clientCompletions, 1).get(0).failure().status())
                .isEqualTo(Status.REMOTE_ACCESS_ERROR);
    }

    @Test
    void aDisconnectFlushesBothEnds() throws Exception {
        ConnectionRig.Ends ends = rig.connect();
        for (Connection end : List.of(ends.client(), ends.server())) {
            end.queuePair().receives().receive(1, rig.buffer(8, Access.LOCAL_WRITE));
            end.queuePair().receives().submit();
        }

        ends.client().disconnect();
        assertThat(ends.server().awaitDisconnect(TestDevice.PATIENCE)).isTrue();
        for (CompletionQueue completions : List.of(rig.clientCompletions, rig.serverCompletions)) {
            assertThat(Outcomes.await(completions, 1).get(0).failure().status()).isEqualTo(Status.FLUSHED);
        }
    }

    @Test
    void aRemovalEndsAWaitAndFailsWhatIsOutstanding() throws Exception {
        ReceiveQueue receives = rig.connect().server().queuePair().receives();
        receives.receive(1, rig.buffer(8, Access.LOCAL_WRITE));
        receives.submit();
        FutureTask<List<Outcome>> waiter = new FutureTask<>(() -> Outcomes.await(rig.serverCompletions, 1));
        new Thread(waiter).start();
        Thread.sleep(50);

        STAND_IN.hook("FailDevice", 0);
        assertThat(waiter.get().get(0).failure().status()).isEqualTo(Status.DEVICE_REMOVED);
        Eventually.holds("the release of every object", () -> STAND_IN.hook("References") == objects);
    }
}

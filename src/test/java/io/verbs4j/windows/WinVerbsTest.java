package io.verbs4j.windows;

import static io.verbs4j.model.QueuePairAttribute.ACCESS;
import static io.verbs4j.model.QueuePairAttribute.ALTERNATE_ACK_TIMEOUT;
import static io.verbs4j.model.QueuePairAttribute.ALTERNATE_PARTITION_KEY_INDEX;
import static io.verbs4j.model.QueuePairAttribute.ALTERNATE_PATH;
import static io.verbs4j.model.QueuePairAttribute.PATH;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.model.Access;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.EventType;
import io.verbs4j.model.Gid;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.Status;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.TestBackEnd;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where the source of WinVerbs and its drivers behaves otherwise than its header suggests. */
@Tag("windows")
@Tag("winverbs")
final class WinVerbsTest {
    private static final Duration PATIENCE = Duration.ofSeconds(15);
    private static final ConnectOptions PATIENT = ConnectOptions.defaults().withTimeout(PATIENCE);

    private static final InetAddress NOBODY =
            Gid.of(HexFormat.of().parseHex("00000000000000000000ffff7f000009")).toInetAddress();

    private final Device device = Rdma.open("winverbs0");
    private final ProtectionDomain domain = device.newProtectionDomain();
    private final CompletionQueue completions = device.newCompletionQueue(2048);
    private final RegisteredBuffer buffer =
            domain.allocate(8192, Access.REMOTE_WRITE).buffer();

    @AfterEach
    void close() {
        device.close();
        hook("SetMtu", 0, 1024);
        hook("SetMtu", 1, 1024);
        hook("DelayPaths", 0);
    }

    private static long hook(String name, long... arguments) {
        return TestBackEnd.WINVERBS.hook(name, arguments);
    }

    private QueuePair newPair() {
        return domain.queuePair(completions).build();
    }

    private QueuePair connectedToItself() {
        QueuePair pair = newPair();
        pair.connect(pair.endpoint());
        return pair;
    }

    private Listener listen() {
        return device.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    }

    private static Connection connect(QueuePair client, Listener listener, QueuePair server) throws Exception {
        CompletableFuture<Connection> attempt = client.connectAsync(listener.localAddress(), PATIENT);
        Connection accepted = listener.accept(server, PATIENCE);
        attempt.get();
        return accepted;
    }

    private Outcome write(QueuePair pair, RemoteBuffer target, int length) throws InterruptedException {
        pair.sends().write(0, buffer, 0, length, target, 4096);
        pair.sends().submit();
        return Outcomes.await(completions, 1).get(0);
    }

    private static void assertFails(Reason reason, String words, ThrowingCallable call) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        RdmaException.class, e -> assertThat(e.reason()).isEqualTo(reason))
                .hasMessageContaining(words);
    }

    /** Windows ends a thread, and cancels its calls, a moment after {@code join} returns. */
    static <T> T onThreadThatEnds(Callable<T> step) throws Exception {
        FutureTask<T> task = new FutureTask<>(step);
        Thread thread = new Thread(task);
        thread.start();
        thread.join();
        Thread.sleep(300);
        return task.get();
    }

    @Test
    void aQueuePairThatHadRequestsIsNotUsedAgainAfterAReset() throws Exception {
        QueuePair unused = connectedToItself();
        unused.modify(QueuePairAttributes.of(QueuePairState.RESET));
        unused.connect(unused.endpoint());
        assertThat(write(unused, buffer.remote(), 8).succeeded()).isTrue();
        QueuePair receiver = newPair();
        receiver.receives().receive(1, buffer);
        receiver.receives().submit();

        for (QueuePair used : List.of(unused, receiver)) {
            used.modify(QueuePairAttributes.of(QueuePairState.RESET));
            assertFails(Reason.UNSUPPORTED, "QUEUE_PAIR_REUSE", () -> used.connect(used.endpoint()));
        }
        assertThat(Outcomes.await(completions, 1).get(0).failure().status()).isEqualTo(Status.CANCELLED);
    }

    @Test
    void aDeviceOutlivesTheThreadThatOpenedIt() throws Exception {
        try (Device opened = onThreadThatEnds(() -> Rdma.open("winverbs0"))) {
            assertThat(opened.newProtectionDomain().isOpen()).isTrue();
        }
    }

    @Test
    void aListenerOutlivesTheThreadThatOpenedIt() throws Exception {
        assertThat(connect(newPair(), onThreadThatEnds(this::listen), newPair()).isConnected())
                .isTrue();
    }

    @Test
    void anAcceptOutlivesTheThreadThatStartedIt() throws Exception {
        Listener listener = listen();
        CompletableFuture<Connection> attempt = newPair().connectAsync(listener.localAddress(), PATIENT);
        ConnectionRequest request = listener.nextRequest(PATIENCE).orElseThrow();
        hook("HoldReplies", 1);
        CompletableFuture<Connection> accepted;
        try {
            accepted = onThreadThatEnds(() -> request.acceptAsync(newPair(), PATIENT));
        } finally {
            hook("HoldReplies", 0);
        }
        assertThat(accepted.get().isConnected()).isTrue();
        assertThat(attempt.get().isConnected()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aConnectionByAddressGrantsOnlyTheRightsAskedFor(boolean serverDenies) throws Exception {
        QueuePair denying =
                domain.queuePair(completions).remoteAccess(Access.REMOTE_READ).build();
        QueuePair writer = newPair();
        connect(serverDenies ? writer : denying, listen(), serverDenies ? denying : writer);
        buffer.putLong(0, 7);

        assertThat(write(writer, buffer.remote(), 8).succeeded()).isFalse();
        assertThat(buffer.getLong(4096)).isZero();
    }

    @Test
    void aConnectionByAddressHasTheRnrTimerAskedFor() throws Exception {
        QueuePair client = domain.queuePair(completions).rnrTimer(5).build();
        QueuePair server = newPair();
        connect(client, listen(), server);

        assertThat(hook("RnrTimer", client.unsafeHandle())).isEqualTo(5);
        assertThat(hook("RnrTimer", server.unsafeHandle())).isEqualTo(12);
    }

    @Test
    void aQueryListsRemoteWrites() {
        assertThat(connectedToItself().query().get(ACCESS).orElseThrow()).contains(Access.REMOTE_WRITE);
    }

    @Test
    void aSharedQueueHasNoLimitEvent() {
        SharedReceiveQueue shared = domain.sharedReceiveQueue(completions).build();

        assertFails(Reason.UNSUPPORTED, "SHARED_QUEUE_LIMIT", () -> shared.setLimit(1));
        assertThat(shared.limit()).isZero();
    }

    @Test
    void aCompletionQueueCannotBeResized() {
        assertFails(Reason.UNSUPPORTED, "COMPLETION_QUEUE_RESIZE", () -> completions.resize(4096));
    }

    @Test
    void aSendSurvivesAnAttemptToDrainItsQueue() throws Exception {
        QueuePair pair = connectedToItself();
        pair.sends().send(1, buffer, 0, 8);
        pair.sends().submit();

        Throwable refusal = catchThrowable(() -> pair.modify(QueuePairAttributes.of(QueuePairState.SQD)));
        assertThat(pair.state()).isEqualTo(refusal == null ? QueuePairState.SQD : QueuePairState.RTS);
        pair.receives().receive(2, buffer, 8, 8);
        pair.receives().submit();
        Outcomes.awaitSuccess(completions, 2);
    }

    @Test
    void sqdIsRefusedSinceItCannotBeLeft() throws Exception {
        QueuePair pair = connectedToItself();

        assertFails(Reason.UNSUPPORTED, "SQD", () -> pair.modify(QueuePairAttributes.of(QueuePairState.SQD)));
        assertThat(write(pair, buffer.remote(), 8).succeeded()).isTrue();
    }

    @Test
    void leavingSqeIsRefusedByName() throws Exception {
        QueuePair pair = domain.queuePair(completions).type(QueuePairType.UD).build();
        hook("SetMtu", 0, 256);
        pair.sends().stage(1, new SendRequest().send().add(buffer, 0, 512).to(pair.newAddressHandle(pair.endpoint())));
        pair.sends().submit();
        assertThat(Outcomes.await(completions, 1).get(0).succeeded()).isFalse();

        assertThat(pair.state()).isEqualTo(QueuePairState.SQE);
        assertFails(Reason.UNSUPPORTED, "SQE", () -> pair.modify(QueuePairAttributes.of(QueuePairState.RTS)));
    }

    @Test
    void portsWithUnequalMtusAgreeOnTheSmaller() throws Exception {
        hook("SetMtu", 1, 512);
        try (Device other = Rdma.open("winverbs1")) {
            ProtectionDomain theirs = other.newProtectionDomain();
            QueuePair far = theirs.queuePair(other.newCompletionQueue(128)).build();
            QueuePair near = newPair();
            near.connect(far.endpoint());
            far.connect(near.endpoint());

            assertThat(write(
                                    near,
                                    theirs.allocate(8192, Access.REMOTE_WRITE)
                                            .buffer()
                                            .remote(),
                                    4096)
                            .failure())
                    .isNull();
            assertThat(List.of(
                            device.port(1).mtu(),
                            other.port(1).mtu(),
                            other.port(1).maxMtu()))
                    .containsExactly(1024, 512, 2048);
        }
    }

    @Test
    void anAcceptPassesOverARequestWhoseSenderGaveUp() throws Exception {
        Listener listener = listen();
        QueuePair impatient = newPair();
        assertFails(
                Reason.TIMED_OUT,
                "",
                () -> impatient.connect(listener.localAddress(), PATIENT.withTimeout(Duration.ofSeconds(1))));
        impatient.close();

        assertThat(connect(newPair(), listener, newPair()).isConnected()).isTrue();
    }

    @Test
    void aConnectWaitsForTheNeighbourEntryButNotForAnAbsentHost() throws Exception {
        hook("DelayPaths", 3);
        assertThat(connect(newPair(), listen(), newPair()).isConnected()).isTrue();

        assertFails(
                Reason.UNREACHABLE, "127.0.0.9", () -> newPair().connect(new InetSocketAddress(NOBODY, 7471), PATIENT));
        hook("DelayPaths", Long.MAX_VALUE);
        assertFails(
                Reason.TIMED_OUT,
                "",
                () -> newPair().connect(listen().localAddress(), PATIENT.withTimeout(Duration.ofMillis(200))));
    }

    /** The stand-in ends the process at a surplus {@code WSACleanup}, which needs every provider to have gone. */
    @Test
    void threadsListDevicesAtOnceWithoutHarmingWinsock() throws Exception {
        ChildJvm.Result result = ChildJvm.run(Lister.class);

        assertThat(result.status()).as("%s", result).isZero();
    }

    static final class Lister {
        public static void main(String[] arguments) throws Exception {
            Device last = Rdma.open("winverbs0");
            hook("PauseCreations", 300);
            Thread lister = new Thread(Rdma::devices);
            lister.start();
            Thread.sleep(100);
            last.close();
            lister.join();
        }
    }

    @Test
    void aRemovalThatEndsNoCallIsNoticed() throws Exception {
        long references = hook("References");
        long pages = hook("LockedPages");
        try (Device other = Rdma.open("winverbs1")) {
            BlockingQueue<EventType> events = new LinkedBlockingQueue<>();
            other.onEvent(event -> events.add(event.type()));
            ProtectionDomain theirs = other.newProtectionDomain();
            CompletionQueue queue = other.newCompletionQueue(128);
            theirs.queuePair(queue).build();
            theirs.allocate(4096, Access.LOCAL_WRITE);
            queue.poll(new Outcomes(), 1, Duration.ofMillis(1));

            hook("RemoveSilently", 1);
            assertThat(events.poll(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isEqualTo(EventType.DEVICE_REMOVED);
            assertFails(Reason.DEVICE_REMOVED, "", other::newProtectionDomain);
        }
        assertThat(List.of(hook("References"), hook("LockedPages"))).containsExactly(references, pages);
    }

    @Test
    void anAcceptedConnectionHasItsListenersPort() throws Exception {
        Listener listener = listen();

        assertThat(connect(newPair(), listener, newPair()).localAddress()).isEqualTo(listener.localAddress());
    }

    @Test
    void anAddressOfNoAdapterIsUnreachable() {
        assertFails(Reason.UNREACHABLE, "127.0.0.9", () -> device.listen(new InetSocketAddress(NOBODY, 0)));
    }

    @Test
    void anAlternatePathCannotHaveSettingsOfItsOwn() {
        QueuePair pair = connectedToItself();
        QueuePairAttributes alternate = QueuePairAttributes.of(QueuePairState.RTS)
                .with(ALTERNATE_PATH, pair.query().get(PATH).orElseThrow());

        assertFails(
                Reason.UNSUPPORTED,
                "ALTERNATE_ACK_TIMEOUT",
                () -> pair.modify(alternate.with(ALTERNATE_ACK_TIMEOUT, 20)));
        assertFails(
                Reason.UNSUPPORTED,
                "ALTERNATE_PARTITION_KEY_INDEX",
                () -> pair.modify(alternate.with(ALTERNATE_PARTITION_KEY_INDEX, 1)));
        pair.modify(alternate.with(ALTERNATE_ACK_TIMEOUT, 14));
        assertThat(pair.query().get(ALTERNATE_ACK_TIMEOUT)).contains(14);
    }
}

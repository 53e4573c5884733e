package io.verbs4j.contract;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.EventType;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.RequestFailure;
import io.verbs4j.model.Status;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.ConnectionRig.Ends;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Footprint;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Ports that go down and devices that are removed. It breaks the second device, except in the cycles over both. */
final class OutageTest {
    private static final int CYCLES = 11;
    private static final TestBackEnd BACK_END = TestBackEnd.CURRENT;

    private final ExecutorService threads = Executors.newCachedThreadPool();

    private boolean portsBroken;

    private void assumePortState() {
        try (Device device = TestDevice.open()) {
            TestDevice.assumeCapability(device, Capability.PORT_STATE);
        }
        portsBroken = true;
    }

    @AfterEach
    void close() throws Exception {
        threads.shutdownNow();
        if (portsBroken) {
            BACK_END.setPortUp(1, true);
        }
        // Soft-RoCE fails every queue pair of a port that goes down, and never revives the connection manager's own.
        BACK_END.setPresent(1, false);
        BACK_END.setPresent(1, true);
    }

    private static BlockingQueue<EventType> watch(Device device) {
        BlockingQueue<EventType> events = new LinkedBlockingQueue<>();
        device.onEvent(event -> events.add(event.type()));
        return events;
    }

    private static void expect(BlockingQueue<EventType> events, EventType wanted) throws Exception {
        Eventually.holds(wanted.name(), () -> events.remove(wanted));
    }

    /** Writes until a request fails, and returns once the traffic flows. */
    private Future<RequestFailure> startTraffic(ConnectionRig rig, Ends ends) throws Exception {
        RegisteredBuffer buffer = rig.buffer(2048, Access.REMOTE_WRITE);
        RemoteBuffer target = buffer.remote();
        SendQueue sends = ends.client().queuePair().sends();
        AtomicInteger done = new AtomicInteger();
        Future<RequestFailure> traffic = threads.submit(() -> {
            Outcomes outcomes = new Outcomes();
            while (true) {
                if (sends.write(0, buffer, 0, 1024, target, 1024)) {
                    sends.submit();
                }
                if (rig.clientCompletions.poll(outcomes, 1, PATIENCE) <= 0) {
                    return null;
                }
                Outcome outcome = outcomes.all().remove(0);
                if (!outcome.succeeded()) {
                    return outcome.failure();
                }
                done.incrementAndGet();
            }
        });
        Eventually.holds("traffic", () -> done.get() >= 3);
        return traffic;
    }

    private void cycle(int index) throws Exception {
        try (ConnectionRig rig = new ConnectionRig(BACK_END.device(index))) {
            BlockingQueue<EventType> events = watch(rig.device);
            Ends ends = rig.connect();
            RegisteredBuffer inbox = rig.buffer(8, Access.LOCAL_WRITE);
            ends.server().queuePair().receives().receive(1, inbox);
            ends.server().queuePair().receives().submit();
            Future<RequestFailure> traffic = startTraffic(rig, ends);

            // On Soft-RoCE this returns only once the library has let go.
            BACK_END.setPresent(index, false);
            try {
                expect(events, EventType.DEVICE_REMOVED);
                ConnectionRig.await(traffic);
                assertThat(Outcomes.await(rig.serverCompletions, 1)
                                .get(0)
                                .failure()
                                .cause())
                        .isEqualTo(Status.DEVICE_REMOVED);
                assertThat(rig.serverCompletions.poll(new Outcomes(), 1)).isEqualTo(CompletionQueue.CLOSED);
                assertThat(ends.client().isConnected()).isFalse();
                assertThat(inbox.getLong(0)).isZero();
                assertThat(catchThrowableOfType(RdmaException.class, rig::newClient)
                                .reason())
                        .isEqualTo(Reason.DEVICE_REMOVED);
            } finally {
                BACK_END.setPresent(index, true);
            }
        }
    }

    @Test
    void trafficResumesAfterEachRemovalAndNothingLeaks() throws Exception {
        cycle(1);
        Footprint before = Footprint.now();
        for (int cycle = 0; cycle < CYCLES; cycle++) {
            int removed = cycle % 2;
            try (ConnectionRig other = new ConnectionRig(BACK_END.device(1 - removed))) {
                Ends untouched = other.connect();
                cycle(removed);
                other.exchange(untouched);
            }
        }
        before.awaitReturn();
    }

    @Test
    void aPortThatGoesDownFailsItsTrafficAndComesBack() throws Exception {
        assumePortState();
        try (ConnectionRig rig = new ConnectionRig(BACK_END.device(1))) {
            BlockingQueue<EventType> events = watch(rig.device);
            QueuePair spare = rig.newClient();
            Ends ends = rig.connect();
            Future<RequestFailure> traffic = startTraffic(rig, ends);

            BACK_END.setPortUp(1, false);
            expect(events, EventType.PORT_DOWN);
            if (TestDevice.isIwarp(rig.device)) {
                // TCP outlasts an outage for minutes, and between two ends on one host it never notices.
                ends.client().disconnect();
                assertThat(ConnectionRig.await(traffic)).isNotNull();
            } else {
                assertThat(ConnectionRig.await(traffic).message()).contains("port", "down");
            }
            assertThat(catchThrowableOfType(RdmaException.class, rig::newClient).reason())
                    .isEqualTo(Reason.PORT_DOWN);
            assertThat(ConnectionRig.failureOf(rig.startConnect(spare)).reason())
                    .isEqualTo(Reason.PORT_DOWN);

            BACK_END.setPortUp(1, true);
            expect(events, EventType.PORT_UP);
            if (!rig.device.supports(Capability.CONNECT_BY_ENDPOINT)) {
                rig.clientCompletions.poll(new Outcomes(), 8);
                rig.exchange(rig.connect());
                return;
            }
            spare.modify(QueuePairAttributes.of(QueuePairState.RESET));
            spare.connect(spare.endpoint());
            RegisteredBuffer buffer = rig.buffer(16, Access.REMOTE_WRITE);
            spare.sends().write(0, buffer, 0, 8, buffer.remote(), 8);
            spare.sends().submit();
            Outcomes.awaitSuccess(rig.clientCompletions, 1);
        }
    }

    @Test
    void aPortThatGoesDownEndsAConnectThatWaitsForItsAnswer() throws Exception {
        assumePortState();
        try (ConnectionRig rig = new ConnectionRig(BACK_END.device(1))) {
            CompletableFuture<Connection> attempt = rig.startConnect(rig.newClient());
            rig.nextRequest();
            BACK_END.setPortUp(1, false);

            assertThat(ConnectionRig.failureOf(attempt))
                    .hasMessageContaining("is down")
                    .matches(e -> e.reason() == Reason.PORT_DOWN);
        }
    }

    /** Connects start without pause, so that the port goes down in the midst of resolving some of them. */
    @Test
    void aPortThatGoesDownDuringResolutionLeavesNoHalfMadeConnection() throws Exception {
        assumePortState();
        long objects = BACK_END.objects();
        try (ConnectionRig rig = new ConnectionRig(BACK_END.device(1))) {
            InetSocketAddress dead = rig.deadAddress();
            List<Future<Reason>> callers = new ArrayList<>();
            for (QueuePair client : List.of(rig.newClient(), rig.newClient(), rig.newClient())) {
                callers.add(threads.submit(() -> {
                    Reason reason;
                    do {
                        reason = ConnectionRig.failureOf(client.connectAsync(dead, ConnectionRig.PATIENT))
                                .reason();
                    } while (reason == Reason.REFUSED);
                    return reason;
                }));
            }
            Thread.sleep(50);
            BACK_END.setPortUp(1, false);
            for (Future<Reason> caller : callers) {
                assertThat(ConnectionRig.await(caller)).isIn(Reason.PORT_DOWN, Reason.UNREACHABLE);
            }
        }
        assertThat(BACK_END.objects()).isEqualTo(objects);
    }

    @Test
    void aSlowOrThrowingListenerHarmsNoOtherAndOneMayCloseTheDevice() throws Exception {
        assumePortState();
        CompletableFuture<Boolean> testOver = new CompletableFuture<>();
        try (Device device = Rdma.open(BACK_END.device(1))) {
            device.onEvent(event -> testOver.join());
            device.onEvent(event -> {
                throw new ArithmeticException("on purpose");
            });
            BlockingQueue<EventType> events = watch(device);
            device.onEvent(event -> {
                if (event.type() == EventType.PORT_UP && event.port().orElseThrow() == 1) {
                    event.device().close();
                }
            });

            BACK_END.setPortUp(1, false);
            expect(events, EventType.PORT_DOWN);
            BACK_END.setPortUp(1, true);
            Eventually.holds("the close", () -> !device.isOpen());
            testOver.complete(true);
        }
    }
}

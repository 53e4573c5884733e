package io.verbs4j.contract;

import static io.verbs4j.support.ConnectionRig.PATIENT;
import static io.verbs4j.support.ConnectionRig.await;
import static io.verbs4j.support.ConnectionRig.failureOf;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.model.ConnectionRejectedException;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A host with two NICs. */
final class SeveralDevicesTest {
    private static final InetSocketAddress ANYWHERE = new InetSocketAddress(0);

    private final ConnectionRig first = new ConnectionRig(TestBackEnd.CURRENT.device(0));
    private final ConnectionRig second = new ConnectionRig(TestBackEnd.CURRENT.device(1));

    /** The software devices are chosen only if one is named. */
    @BeforeEach
    void name() {
        System.setProperty("verbs4j.device", TestDevice.NAME);
    }

    @AfterEach
    void close() {
        System.clearProperty("verbs4j.device");
        first.close();
        second.close();
    }

    private static CompletableFuture<Connection> connect(ConnectionRig rig, Listener listener) {
        return rig.newClient()
                .connectAsync(
                        new InetSocketAddress(rig.host, listener.localAddress().getPort()), PATIENT);
    }

    private static void serve(ConnectionRig rig, Listener listener) throws InterruptedException {
        rig.exchange(ConnectionRig.finish(connect(rig, listener), listener, rig.newServer()));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aSecondDeviceListensOnAWildcardsPortAndOutlivesTheFirst(boolean wildcard) throws Exception {
        Listener one = first.device.listen(ANYWHERE);
        int port = one.localAddress().getPort();
        RdmaException refusal = failureOf(connect(second, one));
        if (OS.WINDOWS.isCurrentOs()) { // where a wildcard stands for the device's own addresses
            assertThat(refusal.reason()).isEqualTo(Reason.REFUSED);
        } else {
            assertThat(refusal)
                    .isInstanceOfSatisfying(
                            ConnectionRejectedException.class,
                            rejection -> assertThat(rejection.kind())
                                    .isEqualTo(ConnectionRejectedException.Kind.OTHER_DEVICE));
        }

        Listener two =
                second.device.listen(wildcard ? new InetSocketAddress(port) : new InetSocketAddress(second.host, port));
        serve(first, one);
        serve(second, two);
        for (InetSocketAddress taken : List.of(one.localAddress(), new InetSocketAddress(first.host, port))) {
            assertThat(catchThrowableOfType(RdmaException.class, () -> first.device.listen(taken))
                            .reason())
                    .isEqualTo(Reason.ADDRESS_IN_USE);
        }

        first.close();
        serve(second, two);
    }

    @Test
    void aWildcardOnAPortThatOneAddressHoldsIsInUse() {
        InetSocketAddress wildcard =
                new InetSocketAddress(first.listener.localAddress().getPort());

        assertThat(catchThrowableOfType(RdmaException.class, () -> first.device.listen(wildcard))
                        .reason())
                .isEqualTo(Reason.ADDRESS_IN_USE);
    }

    @Test
    void oneListenerServesEveryDeviceAndOwnsThem() throws Exception {
        List<Device> opened;
        try (Listener listener = Rdma.listen(ANYWHERE)) {
            opened = listener.devices();
            for (ConnectionRig rig : List.of(second, first)) {
                CompletableFuture<Connection> attempt = connect(rig, listener);
                ConnectionRequest request = listener.nextRequest(PATIENCE).orElseThrow();
                Device device = request.device();

                request.accept(
                        device.newProtectionDomain()
                                .queuePair(device.newCompletionQueue(128))
                                .build(),
                        PATIENT);

                assertThat(device.name()).isEqualTo(rig.device.name());
                assertThat(await(attempt).isConnected()).isTrue();
            }
        }
        assertThat(opened).hasSize(2).noneMatch(Device::isOpen);
    }

    @Test
    void anAcceptTakesOnlyItsOwnDevicesRequestsAndTheListenerOutlivesADevice() throws Exception {
        Listener listener = Rdma.listen(ANYWHERE, 8, List.of(first.device, second.device));
        CompletableFuture<Connection> viaFirst = connect(first, listener);
        CompletableFuture<Connection> viaSecond = connect(second, listener);

        Connection served = listener.accept(second.newServer(), PATIENCE);
        second.exchange(new ConnectionRig.Ends(await(viaSecond), served));
        assertThat(viaFirst).isNotDone();
        listener.accept(first.newServer(), PATIENCE);

        first.close();
        assertThat(listener.isOpen()).isTrue();
        serve(second, listener);
        listener.close();
        assertThat(listener.isOpen()).isFalse();
        assertThat(served.isConnected()).isTrue();
    }

    @Test
    void anAddressPicksItsDevice() throws Exception {
        for (ConnectionRig rig : List.of(first, second)) {
            try (Device device = Rdma.openFor(rig.host);
                    Listener listener = Rdma.listen(new InetSocketAddress(rig.host, 0))) {
                assertThat(device.name()).isEqualTo(rig.device.name());
                assertThat(listener.devices()).map(Device::name).containsExactly(rig.device.name());
            }
        }
    }
}

package io.verbs4j.contract;

import static io.verbs4j.support.ConnectionRig.PATIENT;
import static io.verbs4j.support.ConnectionRig.await;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Listener;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.Capability;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.ConnectionRejectedException;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.Limit;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.ConnectionRig.Ends;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.TestDevice;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Connections that succeed. */
final class ConnectionTest {
    private final ConnectionRig rig = new ConnectionRig();

    @AfterEach
    void close() {
        rig.close();
    }

    @Test
    void bothEndsAreReadyAndAgreeOnTheAddresses() throws Exception {
        Ends ends = rig.connect();

        assertThat(rig.listener.localAddress().getPort()).isPositive();
        assertThat(ends.client().remoteAddress()).isEqualTo(rig.listener.localAddress());
        assertThat(ends.server().localAddress()).isEqualTo(rig.listener.localAddress());
        assertThat(ends.server().remoteAddress()).isEqualTo(ends.client().localAddress());
        assertThat(List.of(ends.client(), ends.server()))
                .allMatch(Connection::isConnected)
                .allMatch(end -> end.queuePair().state() == QueuePairState.RTS);
        rig.exchange(ends);
    }

    @Test
    void theBlockingCallsConnectToo() throws Exception {
        QueuePair server = rig.newServer();
        FutureTask<Connection> accepted = new FutureTask<>(() -> rig.listener.accept(server, PATIENCE));
        new Thread(accepted).start();

        Connection client = rig.newClient().connect(rig.listener.localAddress(), PATIENT);

        rig.exchange(new Ends(client, await(accepted)));
    }

    @Test
    void aChainOfFuturesAccepts() throws Exception {
        CompletableFuture<Connection> accepted =
                rig.listener.nextRequestAsync().thenCompose(request -> request.acceptAsync(rig.newServer(), PATIENT));

        rig.exchange(new Ends(await(rig.startConnect(rig.newClient())), await(accepted)));
    }

    @Test
    void aReceivePostedBeforeTheConnectTakesTheFirstMessage() throws Exception {
        QueuePair client = rig.newClient();
        RegisteredBuffer buffer = rig.buffer(16, Access.LOCAL_WRITE);
        buffer.putLong(0, 42);
        client.receives().receive(7, buffer, 8, 8);
        client.receives().submit();

        SendQueue sends =
                rig.connect(client, rig.newServer()).server().queuePair().sends();
        sends.send(1, buffer, 0, 8);
        sends.submit();

        assertThat(Outcomes.awaitSuccess(rig.clientCompletions, 1).get(0).token())
                .isEqualTo(7);
        assertThat(buffer.getLong(8)).isEqualTo(42);
    }

    @Test
    void eitherEndWritesAndReadsTheOthersMemory() throws Exception {
        Ends ends = rig.connect();
        RegisteredBuffer shared = rig.buffer(8, Access.REMOTE_READ, Access.REMOTE_WRITE);
        RegisteredBuffer local = rig.buffer(16, TestDevice.readTarget(rig.device));

        for (Connection end : List.of(ends.client(), ends.server())) {
            SendQueue sends = end.queuePair().sends();
            local.putLong(0, end.queuePair().number());
            sends.write(1, local, 0, 8, shared.remote(), 0);
            sends.read(2, local, 8, 8, shared.remote(), 0);
            sends.submit();
            Outcomes.awaitSuccess(end == ends.client() ? rig.clientCompletions : rig.serverCompletions, 2);
            assertThat(local.getLong(8)).isEqualTo(end.queuePair().number());
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void privateDataArrivesWholeBothWays(boolean full) throws Exception {
        DeviceInfo info = rig.device.info();
        byte[] question = new byte[full ? (int) info.limit(Limit.CONNECT_PRIVATE_DATA) : 1];
        byte[] answer = new byte[full ? (int) info.limit(Limit.ACCEPT_PRIVATE_DATA) : 0];
        Arrays.fill(question, (byte) 0xb7);
        new Random(1).nextBytes(answer);

        CompletableFuture<Connection> attempt =
                rig.newClient().connectAsync(rig.listener.localAddress(), PATIENT.withPrivateData(question));
        ConnectionRequest request = rig.nextRequest();
        Connection server = request.accept(rig.newServer(), PATIENT.withPrivateData(answer));

        ConnectionRig.assertPadded(request.privateData(), question);
        ConnectionRig.assertPadded(server.privateData(), question);
        ConnectionRig.assertPadded(await(attempt).privateData(), answer);
        assertThat(info.limit(Limit.CONNECT_PRIVATE_DATA)).isGreaterThanOrEqualTo(ConnectOptions.maxPrivateData());
    }

    @Test
    void aRemoteBufferIsReadFromPaddedPrivateData() throws Exception {
        RemoteBuffer offered = rig.buffer(8, Access.REMOTE_READ).remote();
        CompletableFuture<Connection> attempt =
                rig.newClient().connectAsync(rig.listener.localAddress(), PATIENT.withPrivateData(offered.toBytes()));
        byte[] longest = new byte[(int) rig.device.info().limit(Limit.REJECT_PRIVATE_DATA)];
        new Random(2).nextBytes(longest);

        ConnectionRequest request = rig.nextRequest();
        request.reject(longest);

        assertThat(RemoteBuffer.fromBytes(request.privateData())).isEqualTo(offered);
        assertThat(((ConnectionRejectedException) ConnectionRig.failureOf(attempt)).privateData())
                .isEqualTo(longest);
    }

    @Test
    void oneListenerServesConnectionsThatShareADomainAndACompletionQueue() throws Exception {
        List<CompletableFuture<Connection>> attempts = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            attempts.add(rig.startConnect(rig.newClient()));
        }
        Map<Integer, Connection> serversByPort = new TreeMap<>();
        for (int i = 0; i < attempts.size(); i++) {
            Connection server = rig.listener.accept(rig.newServer(), PATIENCE);
            serversByPort.put(server.remoteAddress().getPort(), server);
        }

        assertThat(serversByPort).hasSameSizeAs(attempts);
        for (CompletableFuture<Connection> attempt : attempts) {
            Connection client = await(attempt);
            rig.exchange(
                    new Ends(client, serversByPort.get(client.localAddress().getPort())));
        }
    }

    @Test
    void twoOpeningsOfADeviceConnectToEachOther() throws Exception {
        try (ConnectionRig other = new ConnectionRig()) {
            Ends ends = rig.connect(other.newClient(), rig.newServer());

            other.device.close();

            assertThat(ends.server().awaitDisconnect(PATIENCE)).isTrue();
        }
    }

    @Test
    void aWildcardListenerIsReachedAtTheDevicesAddress() throws Exception {
        Listener listener = rig.device.listen(new InetSocketAddress(0));
        InetSocketAddress target =
                new InetSocketAddress(rig.host, listener.localAddress().getPort());

        Ends ends = connect(listener, target, PATIENT);

        assertThat(listener.localAddress().getAddress().isAnyLocalAddress()).isTrue();
        assertThat(ends.server().localAddress()).isEqualTo(target);
        rig.exchange(ends);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void connectsOverIpv6(boolean wildcard) throws Exception {
        InetAddress host = InetAddress.getByAddress(ipv6Address().getAddress());
        Listener listener = rig.device.listen(new InetSocketAddress(wildcard ? InetAddress.getByName("::") : host, 0));
        InetSocketAddress target =
                new InetSocketAddress(host, listener.localAddress().getPort());

        Ends ends = connect(listener, target, PATIENT);

        assertThat(ends.server().localAddress()).isEqualTo(target);
        assertThat(ends.server().remoteAddress()).isEqualTo(ends.client().localAddress());
        rig.exchange(ends);
    }

    @Test
    void thePeerSeesTheSourceAddressAndPort() throws Exception {
        InetSocketAddress source = rig.deadAddress();

        Ends ends = connect(rig.listener, rig.listener.localAddress(), PATIENT.withSource(source));

        assertThat(ends.client().localAddress()).isEqualTo(source);
        assertThat(ends.server().remoteAddress()).isEqualTo(source);
    }

    @Test
    void theTypeOfServiceBecomesThePathsTrafficClass() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.TYPE_OF_SERVICE);
        Ends ends = connect(rig.listener, rig.listener.localAddress(), PATIENT.withTypeOfService(0x68));

        if (!TestDevice.isIwarp(rig.device)) { // which has no path to look at
            assertThat(ends.client().queuePair().query().get(QueuePairAttribute.PATH))
                    .map(AddressVector::trafficClass)
                    .contains(0x68);
        }
        rig.exchange(ends);
    }

    private Ends connect(Listener listener, InetSocketAddress target, ConnectOptions options) throws Exception {
        return ConnectionRig.finish(rig.newClient().connectAsync(target, options), listener, rig.newServer());
    }

    @SuppressWarnings("AddressSelection") // a literal
    private InetAddress ipv6Address() throws IOException {
        if (rig.host.isLoopbackAddress()) {
            return InetAddress.getByName("::1");
        }
        return NetworkInterface.getByInetAddress(rig.host)
                .inetAddresses()
                .filter(address -> address instanceof Inet6Address && !address.isLinkLocalAddress())
                .findFirst()
                .orElseThrow(() -> new AssertionError("the device's network interface needs an IPv6 address"));
    }
}

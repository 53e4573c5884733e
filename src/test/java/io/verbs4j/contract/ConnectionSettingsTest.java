package io.verbs4j.contract;

import static io.verbs4j.model.QueuePairAttribute.*;
import static io.verbs4j.support.ConnectionRig.PATIENT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.RdmaException;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.ConnectionRig.Ends;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** A queue pair's settings when it connects by address: each applies, or is refused by name. */
final class ConnectionSettingsTest {
    /** A builder method, and the value that it must give. If {@code onRoce}, InfiniBand and RoCE must apply it. */
    private record Setting(
            String name,
            boolean onRoce,
            UnaryOperator<QueuePairBuilder> choose,
            Function<QueuePairAttributes, Optional<?>> read,
            Object value) {
        @Override
        public String toString() {
            return name;
        }
    }

    private final ConnectionRig rig = new ConnectionRig();

    @AfterEach
    void close() {
        rig.close();
    }

    private static Function<QueuePairAttributes, Optional<?>> of(QueuePairAttribute<?> attribute) {
        return attributes -> attributes.get(attribute);
    }

    private static Function<QueuePairAttributes, Optional<?>> ofPath(Function<AddressVector, Integer> field) {
        return attributes -> attributes.get(PATH).map(field);
    }

    static Stream<Arguments> settings() {
        return Stream.of(
                        new Setting("ackTimeout", true, b -> b.ackTimeout(21), of(ACK_TIMEOUT), 21),
                        new Setting("retryCount", true, b -> b.retryCount(3), of(RETRY_COUNT), 3),
                        new Setting("rnrRetryCount", true, b -> b.rnrRetryCount(2), of(RNR_RETRY_COUNT), 2),
                        new Setting("rnrTimer", true, b -> b.rnrTimer(5), of(RNR_TIMER), 5),
                        new Setting("initiatorDepth", true, b -> b.initiatorDepth(2), of(INITIATOR_DEPTH), 2),
                        new Setting("responderDepth", true, b -> b.responderDepth(2), of(RESPONDER_DEPTH), 2),
                        new Setting(
                                "serviceLevel",
                                TestBackEnd.CURRENT != TestBackEnd.SOFT_ROCE,
                                b -> b.serviceLevel(3),
                                ofPath(AddressVector::serviceLevel),
                                3),
                        new Setting(
                                "trafficClass",
                                true,
                                b -> b.trafficClass(0x68),
                                ofPath(AddressVector::trafficClass),
                                0x68),
                        new Setting(
                                "remoteAccess",
                                true,
                                b -> b.remoteAccess(Access.REMOTE_READ),
                                of(ACCESS),
                                Set.of(Access.REMOTE_READ)),
                        new Setting("mtu", false, b -> b.mtu(256), of(MTU), 256))
                .flatMap(setting -> Stream.of(arguments(setting, "client"), arguments(setting, "server")));
    }

    @ParameterizedTest
    @MethodSource("settings")
    void aSettingAppliesOrIsRefusedByName(Setting setting, String side) throws Exception {
        boolean onClient = side.equals("client");
        QueuePair tuned = setting.choose
                .apply(rig.domain.queuePair(onClient ? rig.clientCompletions : rig.serverCompletions))
                .build();
        CompletableFuture<Connection> client = rig.startConnect(onClient ? tuned : rig.newClient());
        CompletableFuture<Connection> server = rig.listener
                .nextRequestAsync()
                .thenCompose(request -> request.acceptAsync(onClient ? rig.newServer() : tuned, PATIENT));

        CompletableFuture<Connection> own = onClient ? client : server;
        if (ConnectionRig.await(own.handle((connection, failure) -> failure != null))) {
            assertThat(ConnectionRig.failureOf(own))
                    .hasMessageContaining(setting.name + "(")
                    .matches(failure -> failure.reason() == RdmaException.Reason.UNSUPPORTED);
            assertThat(setting.onRoce && !TestDevice.isIwarp(rig.device) && !TestBackEnd.CURRENT.isStandIn())
                    .as("it could have been applied")
                    .isFalse();
        } else {
            assertThat(List.of(tuned.settings(), tuned.query()))
                    .allSatisfy(attributes ->
                            assertThat(setting.read.apply(attributes)).isEqualTo(Optional.of(setting.value)));
            rig.exchange(new Ends(ConnectionRig.await(client), ConnectionRig.await(server)));
        }
    }

    @Test
    void aSettingThatIsRefusedAtOnceLeavesTheRequestToAnotherQueuePair() throws Exception {
        CompletableFuture<Connection> attempt = rig.startConnect(rig.newClient());
        ConnectionRequest request = rig.nextRequest();

        assertThatThrownBy(() -> request.accept(
                        rig.domain.queuePair(rig.serverCompletions).mtu(256).build()))
                .hasMessageContaining("mtu(256)");

        Connection server = request.accept(rig.newServer(), PATIENT);
        rig.exchange(new Ends(ConnectionRig.await(attempt), server));
        assertThat(server.queuePair().mtu()).isEqualTo(rig.device.port(1).mtu());
    }

    @Test
    void aGidThatTheRouteDoesNotUseIsRefusedAndTheRoutesOwnIsTaken() throws Exception {
        if (rig.device.port(1).gids().isEmpty()) {
            assertThatIllegalArgumentException()
                    .isThrownBy(rig.domain.queuePair(rig.clientCompletions).gidIndex(0)::build)
                    .withMessageContaining("no GID at index 0");
            return;
        }
        int preferred = rig.device.port(1).preferredGid().orElseThrow().index();
        QueuePairBuilder clients = rig.domain.queuePair(rig.clientCompletions);

        rig.exchange(rig.connect(clients.gidIndex(preferred).build(), rig.newServer()));
        if (preferred != 0) { // the link-local one
            assertThat(ConnectionRig.failureOf(
                            rig.startConnect(clients.gidIndex(0).build())))
                    .hasMessageContaining("gidIndex(0)");
        }
    }

    @Test
    void thePeersResponderDepthBoundsOurReadsAndNoneRefusesThem() throws Exception {
        QueuePairBuilder clients = rig.domain.queuePair(rig.clientCompletions);
        QueuePair bounded = rig.connect(clients.responderDepth(2).build(), rig.newServer())
                .server()
                .queuePair();
        QueuePair barred = rig.connect(clients.responderDepth(0).build(), rig.newServer())
                .server()
                .queuePair();
        RegisteredBuffer buffer = rig.buffer(16, Access.REMOTE_READ, TestDevice.readTarget(rig.device));

        assertThat(bounded.settings().get(INITIATOR_DEPTH)).contains(2);
        assertThat(bounded.sends().read(1, buffer, 0, 8, buffer.remote(), 8)).isTrue();
        bounded.sends().submit();
        Outcomes.awaitSuccess(rig.serverCompletions, 1);
        assertThatThrownBy(() -> barred.sends().read(1, buffer, 0, 8, buffer.remote(), 8))
                .isInstanceOfAny(IllegalArgumentException.class, IllegalStateException.class);
        assertThat(barred.sends().outstanding()).isZero();
    }

    /** The two depths differ, so a driver that reports them the other way round is found out. */
    @Test
    void aClientThatServesNoReadsCanStillRead() throws Exception {
        QueuePair client = rig.domain
                .queuePair(rig.clientCompletions)
                .responderDepth(0)
                .initiatorDepth(4)
                .build();
        rig.connect(client, rig.newServer());
        RegisteredBuffer buffer = rig.buffer(16, Access.REMOTE_READ, TestDevice.readTarget(rig.device));

        assertThat(client.settings().get(INITIATOR_DEPTH)).contains(4);
        client.sends().read(1, buffer, 0, 8, buffer.remote(), 8);
        client.sends().submit();
        Outcomes.awaitSuccess(rig.clientCompletions, 1);
    }

    @Test
    void allOfTheGrantedInlineSpaceCarriesData() throws Exception {
        QueuePair client =
                rig.domain.queuePair(rig.clientCompletions).maxInline(33).build();
        rig.connect(client, rig.newServer());
        int granted = client.maxInline();
        RegisteredBuffer buffer = rig.buffer(2L * granted + 1, Access.REMOTE_WRITE, Access.REMOTE_READ);
        byte[] bytes = "i".repeat(granted).getBytes(StandardCharsets.US_ASCII);
        buffer.putBytes(0, bytes);
        SendRequest write = new SendRequest();

        assertThatThrownBy(() -> client.sends()
                        .stage(
                                0,
                                write.write(buffer.remote(), 0)
                                        .add(buffer, 0, granted + 1)
                                        .inline()))
                .hasMessageContaining("maxInline");
        client.sends()
                .stage(
                        1,
                        write.write(buffer.remote(), granted)
                                .add(buffer, 0, granted)
                                .inline());
        buffer.putBytes(0, new byte[granted]);
        client.sends().read(2, buffer, 0, granted, buffer.remote(), granted);
        client.sends().submit();

        Outcomes.awaitSuccess(rig.clientCompletions, 2);
        assertThat(buffer.getBytes(0, granted)).isEqualTo(bytes);
    }
}

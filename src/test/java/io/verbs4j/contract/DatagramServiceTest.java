package io.verbs4j.contract;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.AddressHandle;
import io.verbs4j.Completion;
import io.verbs4j.CompletionQueue;
import io.verbs4j.DatagramService;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Readings;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Finding a UD queue pair by IP address. */
final class DatagramServiceTest {
    private final Rig rig = new Rig();
    private final RegisteredBuffer buffer = rig.buffer(32, Access.LOCAL_WRITE);
    private InetAddress own;
    private QueuePair client;
    private QueuePair server;

    @BeforeEach
    void create() {
        TestDevice.assumeCapability(rig.device, Capability.DATAGRAMS_BY_ADDRESS);
        own = TestDevice.address(rig.device);
        client = datagrams(rig.nearCompletions)
                .queueKey(DatagramService.QUEUE_KEY)
                .build();
        server = datagrams(rig.farCompletions)
                .queueKey(DatagramService.QUEUE_KEY)
                .build();
    }

    @AfterEach
    void close() {
        rig.close();
    }

    private QueuePairBuilder datagrams(CompletionQueue completions) {
        return rig.domain.queuePair(completions).type(QueuePairType.UD);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aLookupLeadsToTheQueuePairWhichCanReply(boolean wildcard) throws Exception {
        DatagramService service = DatagramService.publish(
                server, wildcard ? new InetSocketAddress("0.0.0.0", 0) : new InetSocketAddress(own, 0));
        InetSocketAddress address =
                new InetSocketAddress(own, service.localAddress().getPort());
        DatagramService.lookUp(client, address, PATIENCE).close();
        AddressHandle handle = DatagramService.lookUp(client, address, PATIENCE);
        service.close();

        server.receives().receive(0, buffer, 8, 8);
        server.receives().submit();
        client.receives().receive(0, buffer, 16, 8);
        client.receives().submit();
        buffer.putLong(0, 42);
        client.sends().stage(1, new SendRequest().send().add(buffer, 0, 8).to(handle));
        client.sends().submit();
        List<AddressHandle> back = Readings.await(rig.farCompletions, 1, Completion::newReplyHandle);
        server.sends().stage(1, new SendRequest().send().add(buffer, 8, 8).to(back.get(0)));
        server.sends().submit();
        Outcomes.awaitSuccess(rig.nearCompletions, 2);
        Outcomes.awaitSuccess(rig.farCompletions, 1);
        assertThat(buffer.getLong(16)).isEqualTo(42);
    }

    @Test
    void anAddressIsTakenUntilItsQueuePairIsClosed() throws Exception {
        // The first use opens the device's event channel, which stays.
        DatagramService.publish(server, new InetSocketAddress(own, 0)).close();
        long objects = TestBackEnd.CURRENT.objects();
        QueuePair first = datagrams(rig.farCompletions)
                .queueKey(DatagramService.QUEUE_KEY)
                .build();
        DatagramService service = DatagramService.publish(first, new InetSocketAddress(own, 0));
        InetSocketAddress address = service.localAddress();
        assertThatThrownBy(() -> DatagramService.publish(server, address))
                .isInstanceOfSatisfying(
                        RdmaException.class, e -> assertThat(e.reason()).isEqualTo(Reason.ADDRESS_IN_USE));
        DatagramService.lookUp(client, address, PATIENCE).close();
        first.close();
        assertThat(service.isOpen()).isFalse();
        assertThatThrownBy(() -> DatagramService.lookUp(client, address, PATIENCE))
                .isInstanceOfSatisfying(
                        RdmaException.class, e -> assertThat(e.reason()).isEqualTo(Reason.REFUSED));
        Eventually.holds("every id to be gone", () -> TestBackEnd.CURRENT.objects() <= objects);
        assertThat(DatagramService.publish(server, address).localAddress()).isEqualTo(address);
    }

    @Test
    void misuseIsNamed() {
        InetSocketAddress address = new InetSocketAddress(own, 7471);
        QueuePair otherKey = datagrams(rig.nearCompletions).build();
        assertThatThrownBy(() -> DatagramService.publish(otherKey, address)).hasMessageContaining("QUEUE_KEY");
        assertThatThrownBy(() -> DatagramService.lookUp(rig.near, address, PATIENCE))
                .hasMessageContaining("type(UD)");
        assertThatThrownBy(() -> DatagramService.lookUp(client, new InetSocketAddress(own, 0), PATIENCE))
                .hasMessageContaining("a host and a port");
        assertThatThrownBy(() -> DatagramService.publish(server, InetSocketAddress.createUnresolved("nowhere", 1)))
                .hasMessageContaining("unresolved");
        Thread.currentThread().interrupt();
        assertThatThrownBy(() -> DatagramService.lookUp(client, address, PATIENCE))
                .isInstanceOf(InterruptedException.class);
    }
}

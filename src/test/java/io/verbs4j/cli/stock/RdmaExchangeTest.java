package io.verbs4j.cli.stock;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.QueuePair;
import io.verbs4j.cli.measure.Alarm;
import io.verbs4j.cli.measure.ControlAddress;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.model.Access;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.TestDevice;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How an exchange with perftest ends. The rig's server stands for the tool. */
final class RdmaExchangeTest {
    private final ConnectionRig rig = new ConnectionRig();
    private final Device device = TestDevice.open();
    private final QueuePair tool = rig.newServer();
    private Connection toolsEnd;
    private RdmaExchange exchange;

    @BeforeEach
    void connect() throws InterruptedException {
        CompletableFuture<Connection> accepted = rig.listener
                .nextRequestAsync()
                .thenCompose(request -> request.acceptAsync(tool, ConnectionRig.PATIENT));
        ControlAddress address = new ControlAddress(
                rig.host.getHostAddress(), null, rig.listener.localAddress().getPort(), PATIENCE);
        exchange = new RdmaExchange(device, address, "the tool", Observer.NONE, new Alarm());
        toolsEnd = ConnectionRig.await(accepted);
    }

    @AfterEach
    void close() {
        device.close();
        rig.close();
    }

    @Test
    void theToolGetsTimeToHangUpFirst() throws InterruptedException {
        tool.receives().receive(0, rig.buffer(8, Access.LOCAL_WRITE));
        tool.receives().submit();
        exchange.write(new byte[8], "the last record");
        long start = System.nanoTime();
        exchange.finish();

        assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofSeconds(1));
        assertThat(toolsEnd.isConnected()).isTrue();
    }

    @Test
    void aLastSendThatTheToolsDisconnectFailsIsNoError() throws InterruptedException {
        exchange.write(new byte[8], "the last record");
        toolsEnd.disconnect();
        exchange.finish();

        assertThatCode(device::close).doesNotThrowAnyException();
    }
}

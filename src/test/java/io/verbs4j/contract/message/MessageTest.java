package io.verbs4j.contract.message;

import static io.verbs4j.support.ConnectionRig.await;
import static io.verbs4j.support.MessageRig.next;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.message.MessageChannel;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.MessageRig;
import io.verbs4j.support.MessageRig.Ends;
import java.io.IOException;
import java.net.SocketException;
import java.nio.channels.ClosedChannelException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** What needs both ends in one process. {@link Conversation} has the rest. */
@Timeout(300)
final class MessageTest {
    private final MessageRig rig = new MessageRig();
    private final Ends ends = rig.connect();
    private final MessageChannel client = ends.client();
    private final MessageChannel server = ends.server();

    MessageTest() throws IOException {}

    @AfterEach
    void close() throws IOException {
        try (rig) {
            ends.close();
        }
    }

    @Test
    void theWindowGrowsUnderLoadAndAnIdleConnectionGivesItBack() throws Exception {
        long idle = rig.pinned();
        assertThat(idle).as("both ends").isLessThanOrEqualTo(160 << 10);
        byte[] block = new byte[200_000];
        Eventually.holds("the window to grow", () -> {
            CompletableFuture<Void> sent = client.sendAsync(block);
            next(server);
            await(sent);
            return rig.pinned() > idle;
        });
        Eventually.holds("the window to shrink", () -> rig.pinned() == idle);
    }

    @Test
    void aClientThatWasNeverAcceptedSeesAFailure() throws Exception {
        try (MessageChannel late = MessageChannel.connect(rig.server.localAddress(), rig.options)) {
            late.send(new byte[1]);
            rig.server.close();
            assertThatThrownBy(() -> late.receive(PATIENCE)).isInstanceOf(SocketException.class);
        }
    }

    @Test
    void aCloseEndsTheCallsThatWait() throws Exception {
        var future = client.receiveAsync();
        Future<?> blocked = rig.threads.submit(() -> client.receive());
        Future<?> accepting = rig.server.acceptAsync();
        client.close();
        rig.server.close();
        for (Future<?> each : List.of(future, blocked, accepting)) {
            assertThatThrownBy(each::get).hasCauseInstanceOf(ClosedChannelException.class);
        }
    }
}

package io.verbs4j.soft;

import static io.verbs4j.support.MessageRig.next;
import static io.verbs4j.support.MessageRig.random;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.MemoryRegion;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.support.MessageRig;
import io.verbs4j.support.MessageRig.Ends;
import java.net.SocketException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Misuse and interrupts, which a message channel handles alike on every device. */
@Timeout(300)
final class MessageFailureTest {
    @Test
    @SuppressWarnings("NullAway") // the misuse under test
    void aReadOrWriteWithoutARemoteBufferSendsNothing() throws Exception {
        try (MessageRig rig = new MessageRig();
                Ends ends = rig.connect();
                MemoryRegion local = rig.domain.allocate(8)) {
            MessageChannel client = ends.client();
            assertThatThrownBy(() -> client.read(local.buffer(), 0, 8, null, 0))
                    .isInstanceOf(NullPointerException.class)
                    .hasMessageContaining("remote buffer");
            assertThatThrownBy(() -> client.write(local.buffer(), 0, 8, null, 0))
                    .isInstanceOf(NullPointerException.class);
            client.send(new byte[1]);
            assertThat(next(ends.server())).hasSize(1);
        }
    }

    @Test
    void aCloseThatAnInterruptCutsShortReportsTheLoss() throws Exception {
        try (MessageRig rig = new MessageRig();
                Ends ends = rig.connect()) {
            // More than eight of the largest frames hold, and the server does not read.
            CompletableFuture<Void> sent = ends.client().sendAsync(random(4 << 20, 1));
            Thread.currentThread().interrupt();
            try {
                assertThatThrownBy(ends.client()::close)
                        .isInstanceOf(SocketException.class)
                        .hasMessageContainingAll("may be lost", "interrupted");
                assertThat(Thread.currentThread().isInterrupted()).isTrue();
            } finally {
                Thread.interrupted();
            }
            assertThatThrownBy(sent::get).hasCauseInstanceOf(SocketException.class);
            assertThatThrownBy(() -> ends.server().receive(PATIENCE)).isInstanceOf(SocketException.class);
        }
    }
}

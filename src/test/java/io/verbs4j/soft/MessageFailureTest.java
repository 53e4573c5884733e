package io.verbs4j.soft;

import static io.verbs4j.support.MessageRig.next;
import static io.verbs4j.support.MessageRig.random;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.message.Message;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.support.MessageRig;
import io.verbs4j.support.MessageRig.Ends;
import java.io.IOException;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Misuse, interrupts and closed domains, which a message channel handles alike on every device. */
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

    /** The close of a domain zeroes its memory, and zeros would read as empty messages. */
    @Test
    void anUnreadMessageIsWholeOrReportedLostOnceItsDomainIsClosed() throws Exception {
        try (MessageRig rig = new MessageRig()) {
            ProtectionDomain own = rig.device.newProtectionDomain();
            try (MessageChannel client = connect(rig, own);
                    MessageChannel server = rig.server.accept(PATIENCE)) {
                server.enqueue(random(100, 1), 0, 100);
                server.send(random(100, 2));
                server.shutdownOutput();
                assertThat(next(client)).isEqualTo(random(100, 1));
                own.closeAsync().exceptionally(lostHeartbeat -> null).get();
                try {
                    // It is whole if the link noticed the close in time to move it to the heap.
                    assertThat(next(client)).isEqualTo(random(100, 2));
                } catch (SocketException lost) {
                    assertBroken(client);
                }
                assertBroken(server);
            }
        }
    }

    @Test
    void aKeptMessageIsWholeOrThrowsOnceItsDomainIsClosed() throws Exception {
        byte[] bytes = random(100_000, 1);
        List<Message> kept = new ArrayList<>();
        try (MessageRig rig = new MessageRig()) {
            ProtectionDomain own = rig.device.newProtectionDomain();
            try (MessageChannel client = connect(rig, own);
                    MessageChannel server = rig.server.accept(PATIENCE)) {
                // Only large frames are lent, and they come once the pools have grown.
                for (int round = 0; round < 30; round++) {
                    CompletableFuture<Void> sent = server.sendAsync(bytes);
                    kept.add(Objects.requireNonNull(client.receive(PATIENCE)));
                    sent.get();
                }
                own.closeAsync().exceptionally(lostHeartbeat -> null).get();
                kept.forEach(message -> assertWholeOrGone(message, bytes));
                assertBroken(server);
            }
        }
        kept.forEach(message -> assertWholeOrGone(message, bytes));
    }

    private static MessageChannel connect(MessageRig rig, ProtectionDomain domain) throws IOException {
        return MessageChannel.connect(rig.server.localAddress(), rig.options.withDomain(domain));
    }

    private static void assertBroken(MessageChannel channel) {
        assertThatThrownBy(() -> channel.receive(PATIENCE)).isInstanceOf(SocketException.class);
    }

    private static void assertWholeOrGone(Message message, byte[] expected) {
        try {
            assertThat(Arrays.mismatch(message.bytes(), expected)).isEqualTo(-1);
        } catch (IllegalStateException gone) {
            assertThat(gone).hasMessageContaining("closed");
        }
    }
}

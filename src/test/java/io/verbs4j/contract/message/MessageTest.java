package io.verbs4j.contract.message;

import static io.verbs4j.support.ConnectionRig.await;
import static io.verbs4j.support.MessageRig.next;
import static io.verbs4j.support.MessageRig.random;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.MemoryRegion;
import io.verbs4j.PinnedMemory;
import io.verbs4j.message.Message;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.MessageRig;
import io.verbs4j.support.MessageRig.Ends;
import io.verbs4j.support.TestDevice;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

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
    void messagesArriveWholeAndInOrderFromEveryKindOfSource() throws Exception {
        int[] sizes = {0, 1, 1023, 1024, 2547, 2548, 2549, 2552, 70_000, 0, 400_000};
        try (MemoryRegion region = client.domain().allocate(400_001)) {
            Future<?> sending = rig.threads.submit(() -> {
                for (int size : sizes) {
                    byte[] bytes = random(size, size);
                    region.buffer().putBytes(1, bytes);
                    client.send(bytes);
                    client.send(ByteBuffer.allocateDirect(size).put(bytes).flip());
                    client.send(region.buffer(), 1, size);
                    client.sendAsync(bytes).get();
                }
                return null;
            });
            for (int size : sizes) {
                for (int source = 0; source < 4; source++) {
                    assertThat(Arrays.mismatch(next(server), random(size, size)))
                            .isEqualTo(-1);
                }
            }
            await(sending);
        }
    }

    @Test
    void theServerCanSpeakFirstAndManyShortMessagesNeedNoReader() throws Exception {
        for (int number = 0; number < 100; number++) {
            server.send(random(20, number), PATIENCE);
        }
        for (int number = 0; number < 100; number++) {
            assertThat(next(client)).isEqualTo(random(20, number));
        }
    }

    @Test
    void aReceiverThatStopsStopsItsSenderAndLosesNothing() throws Exception {
        byte[] block = random(100_000, 1);
        List<CompletableFuture<Void>> sends = new ArrayList<>();
        for (int count = 0; count < 40; count++) {
            sends.add(client.sendAsync(block));
        }
        assertThatThrownBy(() -> client.send(new byte[1], Duration.ofMillis(500)))
                .isInstanceOf(SocketTimeoutException.class);
        assertThat(sends.get(39)).isNotDone();
        assertThat(rig.pinned()).isLessThan(12 << 20);

        for (CompletableFuture<Void> send : sends) {
            assertThat(Arrays.mismatch(next(server), block)).isEqualTo(-1);
            await(send);
        }
        client.send(new byte[2]);
        assertThat(next(server)).as("the message behind the one that timed out").hasSize(2);
    }

    @Test
    void aReceiveThatIsGivenUpLeavesItsMessageToTheNext() throws Exception {
        assertThatThrownBy(() -> server.receive(Duration.ofMillis(20))).isInstanceOf(SocketTimeoutException.class);
        Thread.currentThread().interrupt();
        assertThatThrownBy(server::receive).isInstanceOf(InterruptedIOException.class);
        assertThat(Thread.interrupted()).isTrue();
        assertThat(server.receiveAsync().cancel(false)).isTrue();
        assertThat(server.poll(new Message())).isZero();

        var future = server.receiveAsync();
        client.send("hello".getBytes(StandardCharsets.UTF_8));
        assertThat(Objects.requireNonNull(await(future)).text()).isEqualTo("hello");
    }

    @Test
    void keptMessagesStallNothingAndOutliveTheirChannel() throws Exception {
        int count = Math.max(4, TestDevice.repeats(100));
        Future<?> sending = rig.threads.submit(() -> {
            for (int number = 0; number < count; number++) {
                client.send(random(300_000, number));
            }
            return null;
        });
        List<Message> kept = new ArrayList<>();
        while (kept.size() < count) {
            kept.add(Objects.requireNonNull(server.receive(PATIENCE)));
        }
        await(sending);
        assertThat(rig.pinned()).isLessThan(16 << 20);
        byte[] middle = new byte[200_000];
        kept.get(3).getBytes(70_000, middle, 0, middle.length);
        assertThat(middle).isEqualTo(Arrays.copyOfRange(random(300_000, 3), 70_000, 270_000));

        ends.close();
        Eventually.holds("the messages to be unpinned", () -> rig.pinned() == 0);
        for (int number = 0; number < count; number++) {
            assertThat(Arrays.mismatch(kept.get(number).bytes(), random(300_000, number)))
                    .isEqualTo(-1);
        }
        kept.get(0).close();
        assertThatThrownBy(kept.get(0)::bytes).isInstanceOf(IllegalStateException.class);
    }

    @Test
    void theWindowGrowsUnderLoadAndAnIdleConnectionGivesItBack() throws Exception {
        long idle = rig.pinned();
        assertThat(idle).as("both ends").isLessThanOrEqualTo(160 << 10);
        byte[] block = new byte[200_000];
        for (int round = 0; round < 3; round++) {
            CompletableFuture<Void> sent = client.sendAsync(block);
            next(server);
            await(sent);
        }
        assertThat(PinnedMemory.peakPinnedBytes()).isGreaterThan(idle);
        Eventually.holds("the window to shrink", () -> rig.pinned() == idle);
    }

    @Test
    void oneSidedRequestsShareTheConnection() throws Exception {
        try (MemoryRegion exposed = server.domain().allocate(64, Access.REMOTE_READ, Access.REMOTE_WRITE);
                MemoryRegion local = client.domain().allocate(64, TestDevice.readTarget(rig.device))) {
            server.send(exposed.buffer().remote().toBytes());
            RemoteBuffer remote = RemoteBuffer.fromBytes(next(client));
            local.buffer().putLong(0, 42);
            client.write(local.buffer(), 0, 8, remote, 16);
            client.send(new byte[0]);
            next(server);
            assertThat(exposed.buffer().getLong(16)).isEqualTo(42);

            assertThatThrownBy(() -> client.read(local.buffer(), 0, 8, remote, 60))
                    .isInstanceOf(IndexOutOfBoundsException.class);
            await(client.readAsync(local.buffer(), 8, 8, remote, 16));
            assertThat(local.buffer().getLong(8)).isEqualTo(42);
        }
    }

    @Test
    void streamsCarryBytesBothWaysAcrossAHalfClose() throws Exception {
        byte[] bytes = random(300_000, 7);
        Future<Long> echoing = rig.threads.submit(() -> {
            try (server) {
                return server.inputStream().transferTo(server.outputStream());
            }
        });
        Future<byte[]> reading = rig.threads.submit(() -> client.inputStream().readAllBytes());
        client.outputStream().write(bytes[0]);
        client.send(new byte[0]);
        assertThat(client.byteChannel().write(ByteBuffer.wrap(bytes, 1, bytes.length - 1)))
                .isEqualTo(bytes.length - 1);
        client.shutdownOutput();

        assertThatThrownBy(() -> client.outputStream().write(1)).isInstanceOf(SocketException.class);
        assertThat(await(echoing)).isEqualTo(bytes.length);
        assertThat(Arrays.mismatch(await(reading), bytes)).isEqualTo(-1);
    }

    @Test
    void aCloseDeliversAllThatWasSentToAPeerThatReadsLater() throws Exception {
        client.send(random(5000, 1));
        client.enqueue(random(10, 2), 0, 10);
        client.close();
        Eventually.holds("both ends to be unpinned", () -> rig.pinned() == 0);

        assertThat(next(server)).isEqualTo(random(5000, 1));
        assertThat(next(server)).isEqualTo(random(10, 2));
        assertThat(server.receive()).isNull();
        assertThatThrownBy(() -> server.send(new byte[1])).hasMessageContaining("closed by the peer");
        assertThatThrownBy(client::receive).isInstanceOf(ClosedChannelException.class);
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
    void aSecondCloseDoesNotCutTheFirstShort() throws Exception {
        byte[] bytes = random(500_000, 3);
        CompletableFuture<Void> sent = client.sendAsync(bytes);
        Future<?> closing = rig.threads.submit(() -> {
            client.close();
            return null;
        });
        Eventually.holds("the close to begin", () -> !client.isOpen());
        client.close();

        assertThat(Arrays.mismatch(next(server), bytes)).isEqualTo(-1);
        await(sent);
        await(closing);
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

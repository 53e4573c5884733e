package io.verbs4j.contract.message;

import static io.verbs4j.support.ConnectionRig.await;
import static io.verbs4j.support.MessageRig.next;
import static io.verbs4j.support.MessageRig.random;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.MemoryRegion;
import io.verbs4j.message.Message;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.MessageRig;
import io.verbs4j.support.TestDevice;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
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
import org.assertj.core.util.Throwables;

/** What a client and a server do and check. The two share nothing but their channels, so they can be on two hosts. */
public enum Conversation {
    MESSAGES_ARRIVE_WHOLE_AND_IN_ORDER_FROM_EVERY_KIND_OF_SOURCE {
        @Override
        void client(Side side) throws Exception {
            MessageChannel channel = side.channel();
            try (MemoryRegion region = channel.domain().allocate(400_001)) {
                for (int size : SIZES) {
                    byte[] bytes = random(size, size);
                    region.buffer().putBytes(1, bytes);
                    channel.send(bytes);
                    channel.send(ByteBuffer.allocateDirect(size).put(bytes).flip());
                    channel.send(region.buffer(), 1, size);
                    channel.sendAsync(bytes).get();
                }
            }
        }

        @Override
        void server(Side side) throws Exception {
            for (int size : SIZES) {
                for (int source = 0; source < 4; source++) {
                    side.expect(random(size, size));
                }
            }
        }
    },

    THE_SERVER_CAN_SPEAK_FIRST_AND_MANY_SHORT_MESSAGES_NEED_NO_READER {
        @Override
        void client(Side side) throws Exception {
            side.awaitCue("sent");
            for (int number = 0; number < 100; number++) {
                side.expect(random(20, number));
            }
        }

        @Override
        void server(Side side) throws Exception {
            for (int number = 0; number < 100; number++) {
                side.channel().send(random(20, number), PATIENCE);
            }
            side.cue("sent");
        }
    },

    A_RECEIVER_THAT_STOPS_STOPS_ITS_SENDER_AND_LOSES_NOTHING {
        @Override
        void client(Side side) throws Exception {
            byte[] block = random(100_000, 1);
            List<CompletableFuture<Void>> sends = new ArrayList<>();
            while (sends.size() < BLOCKS) {
                sends.add(side.channel().sendAsync(block));
            }
            assertThatThrownBy(() -> side.channel().send(new byte[1], Duration.ofMillis(500)))
                    .isInstanceOf(SocketTimeoutException.class);
            assertThat(sends.get(BLOCKS - 1)).isNotDone();
            assertThat(side.rig().pinned()).isLessThan(12 << 20);
            side.cue("stopped");
            for (CompletableFuture<Void> send : sends) {
                await(send);
            }
            side.channel().send(new byte[2]);
        }

        @Override
        void server(Side side) throws Exception {
            side.awaitCue("stopped");
            assertThat(side.rig().pinned()).isLessThan(12 << 20);
            byte[] block = random(100_000, 1);
            for (int count = 0; count < BLOCKS; count++) {
                side.expect(block);
            }
            side.expect(new byte[2]);
        }
    },

    A_RECEIVE_THAT_IS_GIVEN_UP_LEAVES_ITS_MESSAGE_TO_THE_NEXT {
        @Override
        void client(Side side) throws Exception {
            side.awaitCue("waiting");
            side.channel().send("hello".getBytes(StandardCharsets.UTF_8));
        }

        @Override
        void server(Side side) throws Exception {
            MessageChannel channel = side.channel();
            assertThatThrownBy(() -> channel.receive(Duration.ofMillis(20))).isInstanceOf(SocketTimeoutException.class);
            Thread.currentThread().interrupt();
            assertThatThrownBy(channel::receive).isInstanceOf(InterruptedIOException.class);
            assertThat(Thread.interrupted()).isTrue();
            assertThat(channel.receiveAsync().cancel(false)).isTrue();
            assertThat(channel.poll(new Message())).isZero();

            var future = channel.receiveAsync();
            side.cue("waiting");
            assertThat(Objects.requireNonNull(await(future)).text()).isEqualTo("hello");
        }
    },

    KEPT_MESSAGES_STALL_NOTHING_AND_OUTLIVE_THEIR_CHANNEL {
        @Override
        void client(Side side) throws Exception {
            for (int number = 0; number < KEPT; number++) {
                side.channel().send(random(300_000, number));
            }
        }

        @Override
        void server(Side side) throws Exception {
            List<Message> kept = new ArrayList<>();
            while (kept.size() < KEPT) {
                kept.add(Objects.requireNonNull(side.channel().receive(PATIENCE)));
            }
            // The two ends need up to seven slabs of 2 MiB for the largest frames, and a few smaller slabs.
            // Without the limit on loans it would be over 30 MiB.
            assertThat(side.rig().pinned()).isLessThan(20 << 20);
            byte[] middle = new byte[200_000];
            kept.get(3).getBytes(70_000, middle, 0, middle.length);
            assertThat(middle).isEqualTo(Arrays.copyOfRange(random(300_000, 3), 70_000, 270_000));

            side.channel().close();
            for (int number = 0; number < KEPT; number++) {
                assertThat(Arrays.mismatch(kept.get(number).bytes(), random(300_000, number)))
                        .isEqualTo(-1);
            }
            kept.get(0).close();
            assertThatThrownBy(kept.get(0)::bytes).isInstanceOf(IllegalStateException.class);
        }
    },

    ONE_SIDED_REQUESTS_SHARE_THE_CONNECTION {
        @Override
        void client(Side side) throws Exception {
            MessageChannel channel = side.channel();
            try (MemoryRegion local = channel.domain().allocate(64, TestDevice.readTarget(side.rig().device))) {
                RemoteBuffer remote = RemoteBuffer.fromBytes(next(channel));
                local.buffer().putLong(0, 42);
                channel.write(local.buffer(), 0, 8, remote, 16);
                channel.send(new byte[0]);

                assertThatThrownBy(() -> channel.read(local.buffer(), 0, 8, remote, 60))
                        .isInstanceOf(IndexOutOfBoundsException.class);
                await(channel.readAsync(local.buffer(), 8, 8, remote, 16));
                assertThat(local.buffer().getLong(8)).isEqualTo(42);
                side.cue("read");
            }
        }

        @Override
        void server(Side side) throws Exception {
            try (MemoryRegion exposed = side.channel().domain().allocate(64, Access.REMOTE_READ, Access.REMOTE_WRITE)) {
                side.channel().send(exposed.buffer().remote().toBytes());
                side.expect(new byte[0]);
                assertThat(exposed.buffer().getLong(16)).isEqualTo(42);
                side.awaitCue("read");
            }
        }
    },

    STREAMS_CARRY_BYTES_BOTH_WAYS_ACROSS_A_HALF_CLOSE {
        @Override
        void client(Side side) throws Exception {
            MessageChannel channel = side.channel();
            byte[] bytes = random(300_000, 7);
            Future<byte[]> reading =
                    side.rig().threads.submit(() -> channel.inputStream().readAllBytes());
            channel.outputStream().write(bytes[0]);
            channel.send(new byte[0]);
            assertThat(channel.byteChannel().write(ByteBuffer.wrap(bytes, 1, bytes.length - 1)))
                    .isEqualTo(bytes.length - 1);
            channel.shutdownOutput();

            assertThatThrownBy(() -> channel.outputStream().write(1)).isInstanceOf(SocketException.class);
            assertThat(Arrays.mismatch(await(reading), bytes)).isEqualTo(-1);
        }

        @Override
        void server(Side side) throws Exception {
            assertThat(side.channel().inputStream().transferTo(side.channel().outputStream()))
                    .isEqualTo(300_000);
        }
    },

    A_CLOSE_DELIVERS_ALL_THAT_WAS_SENT_TO_A_PEER_THAT_READS_LATER {
        @Override
        void client(Side side) throws Exception {
            side.channel().send(random(5000, 1));
            side.channel().enqueue(random(10, 2), 0, 10);
            side.channel().close();
            side.cue("closed");
            assertThatThrownBy(side.channel()::receive).isInstanceOf(ClosedChannelException.class);
        }

        @Override
        void server(Side side) throws Exception {
            side.awaitCue("closed");
            side.expect(random(5000, 1));
            side.expect(random(10, 2));
            assertThat(side.channel().receive()).isNull();
            assertThatThrownBy(() -> side.channel().send(new byte[1])).hasMessageContaining("closed by the peer");
        }
    },

    A_SECOND_CLOSE_DOES_NOT_CUT_THE_FIRST_SHORT {
        @Override
        void client(Side side) throws Exception {
            MessageChannel channel = side.channel();
            CompletableFuture<Void> sent = channel.sendAsync(random(500_000, 3));
            Future<?> closing = side.rig().threads.submit(() -> {
                channel.close();
                return null;
            });
            Eventually.holds("the close to begin", () -> !channel.isOpen());
            channel.close();
            side.cue("closed twice");
            await(sent);
            await(closing);
        }

        @Override
        void server(Side side) throws Exception {
            side.awaitCue("closed twice");
            side.expect(random(500_000, 3));
        }
    },

    EVERY_BYTE_OF_RANDOM_TRAFFIC_ARRIVES {
        @Override
        void client(Side side) throws Exception {
            RandomMessages.play(side, true);
        }

        @Override
        void server(Side side) throws Exception {
            RandomMessages.play(side, false);
        }
    };

    private static final List<Integer> SIZES = List.of(0, 1, 1023, 1024, 2547, 2548, 2549, 2552, 70_000, 0, 400_000);
    private static final int BLOCKS = 40;
    private static final int KEPT = Math.max(4, TestDevice.repeats(100));
    private static final String PASSED = "passed";

    abstract void client(Side side) throws Exception;

    abstract void server(Side side) throws Exception;

    /** Plays the client, and fails if either side does. */
    public void join(MessageRig rig, InetSocketAddress server) throws Exception {
        try (MessageChannel cues = MessageChannel.connect(server, rig.options)) {
            cues.send(name().getBytes(StandardCharsets.UTF_8));
            assertThat(next(cues)).isEmpty();
            try (MessageChannel channel = MessageChannel.connect(server, rig.options)) {
                client(new Side(rig, channel, cues));
            }
            assertThat(next(cues)).as("the server").asString().isEqualTo(PASSED);
        }
    }

    /** Plays the server for the next client. */
    public static void serve(MessageRig rig) throws Exception {
        try (MessageChannel cues = rig.server.accept(Duration.ofMinutes(2))) {
            Conversation wanted = valueOf(new String(next(cues), StandardCharsets.UTF_8));
            cues.send(new byte[0]);
            String verdict = PASSED;
            try (MessageChannel channel = rig.server.accept(PATIENCE)) {
                wanted.server(new Side(rig, channel, cues));
            } catch (Exception | AssertionError e) {
                verdict = Throwables.getStackTrace(e);
            }
            cues.send(verdict.getBytes(StandardCharsets.UTF_8));
            assertThat(cues.receive(PATIENCE)).isNull();
        }
    }
}

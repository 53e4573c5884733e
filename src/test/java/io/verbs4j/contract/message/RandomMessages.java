package io.verbs4j.contract.message;

import static io.verbs4j.support.ConnectionRig.await;
import static io.verbs4j.support.MessageRig.random;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.MemoryRegion;
import io.verbs4j.message.Message;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.support.MessageRig;
import io.verbs4j.support.TestDevice;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** Random sizes both ways at once, with random stalls and endings. A failure names its seed. */
final class RandomMessages {
    private static final int LARGEST_BITS = TestDevice.repeats(50) > 1 ? 21 : 17;

    private RandomMessages() {}

    private static byte[] message(long seed, int number) {
        SplittableRandom random = new SplittableRandom(seed * 1000 + number);
        return random(random.nextInt(1 << random.nextInt(LARGEST_BITS + 1)), random.nextLong());
    }

    private static void stall(SplittableRandom random) throws InterruptedException {
        if (random.nextInt(25) == 0) {
            Thread.sleep(random.nextInt(20));
        }
    }

    private static void send(MessageChannel channel, long seed, int count) throws Exception {
        SplittableRandom random = new SplittableRandom(seed);
        try (MemoryRegion region = channel.domain().allocate(1 << LARGEST_BITS)) {
            for (int number = 0; number < count; number++) {
                byte[] bytes = message(seed, number);
                switch (random.nextInt(4)) {
                    case 0 -> channel.send(bytes);
                    case 1 -> channel.enqueue(bytes, 0, bytes.length);
                    case 2 -> {
                        var unused = channel.sendAsync(bytes);
                    }
                    default -> {
                        region.buffer().putBytes(0, bytes);
                        channel.send(region.buffer(), 0, bytes.length);
                    }
                }
                stall(random);
            }
        }
    }

    /** Compares messages until the stream ends, and returns their count. */
    private static int receive(MessageChannel channel, long seed) throws Exception {
        SplittableRandom random = new SplittableRandom(~seed);
        Message reused = new Message();
        for (int number = 0; ; number++) {
            Message message =
                    switch (random.nextInt(3)) {
                        case 0 -> channel.receive(PATIENCE);
                        case 1 -> channel.receive(reused, PATIENCE) ? reused : null;
                        default -> channel.receiveAsync().get();
                    };
            if (message == null) {
                return number;
            }
            assertThat(Arrays.mismatch(message.bytes(), message(seed, number)))
                    .as("message %d of seed %d", number, seed)
                    .isEqualTo(-1);
            if (random.nextInt(10) > 0) {
                message.close();
            }
            stall(random);
        }
    }

    /** Plays each round on a connection of its own. The two sides take turns at ending first. */
    static void play(Side side, boolean isClient) throws Exception {
        MessageRig rig = side.rig();
        side.channel().shutdownOutput();
        assertThat(side.channel().receive(PATIENCE)).isNull();
        for (int round = 0; round < 2 + TestDevice.repeats(12); round++) {
            try (MessageChannel channel = isClient
                    ? MessageChannel.connect(side.channel().remoteAddress(), rig.options)
                    : rig.server.accept(PATIENCE)) {
                playRound(rig, channel, round, isClient == (round % 4 < 2));
            }
        }
    }

    /** In odd rounds the first end closes while the second still sends, which may cost only the second's last messages. */
    private static void playRound(MessageRig rig, MessageChannel channel, int round, boolean isFirst) throws Exception {
        long seed = 2L * round;
        int count = 20 + new SplittableRandom(seed).nextInt(1 + TestDevice.repeats(150));
        boolean abrupt = round % 2 == 1;
        Future<Integer> received = rig.threads.submit(() -> receive(channel, isFirst ? seed + 1 : seed));
        Future<Integer> sent = rig.threads.submit(() -> {
            send(channel, isFirst ? seed : seed + 1, count);
            if (abrupt && isFirst) {
                channel.close();
            } else {
                channel.shutdownOutput();
            }
            return count;
        });

        assertThat(await(isFirst ? sent : received)).as("round %d", round).isEqualTo(count);
        try {
            assertThat((isFirst ? received : sent).get()).as("round %d", round).isEqualTo(count);
        } catch (ExecutionException e) {
            assertThat(abrupt).as("round %d: %s", round, e).isTrue();
            assertThat(e).rootCause().isInstanceOf(IOException.class).isNotInstanceOf(SocketTimeoutException.class);
        }
    }
}

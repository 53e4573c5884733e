package io.verbs4j.contract.message;

import static io.verbs4j.support.ConnectionRig.await;
import static io.verbs4j.support.MessageRig.random;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.MemoryRegion;
import io.verbs4j.message.Message;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.support.MessageRig;
import io.verbs4j.support.MessageRig.Ends;
import io.verbs4j.support.TestDevice;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Random sizes both ways at once, with random stalls and endings. A failure names its seed. */
@Timeout(300)
final class RandomMessagesTest {
    private static final int LARGEST_BITS = TestDevice.repeats(50) > 1 ? 21 : 17;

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

    @Test
    void everyByteArrives() throws Exception {
        try (MessageRig rig = new MessageRig()) {
            for (int round = 0; round < 2 + TestDevice.repeats(12); round++) {
                try (Ends ends = rig.connect()) {
                    boolean swap = round % 4 >= 2;
                    play(rig, swap ? ends.server() : ends.client(), swap ? ends.client() : ends.server(), round);
                }
            }
        }
    }

    /** In odd rounds the first end closes while the second still sends, which may cost only the second's last messages. */
    private static void play(MessageRig rig, MessageChannel first, MessageChannel second, int round) throws Exception {
        long seed = 2L * round;
        int count = 20 + new SplittableRandom(seed).nextInt(1 + TestDevice.repeats(150));
        boolean abrupt = round % 2 == 1;
        Future<Integer> atFirst = rig.threads.submit(() -> receive(first, seed + 1));
        Future<Integer> atSecond = rig.threads.submit(() -> receive(second, seed));
        Future<Integer> fromSecond = rig.threads.submit(() -> {
            send(second, seed + 1, count);
            second.shutdownOutput();
            return count;
        });
        send(first, seed, count);
        if (abrupt) {
            first.close();
        } else {
            first.shutdownOutput();
        }

        assertThat(await(atSecond)).as("round %d", round).isEqualTo(count);
        for (Future<Integer> each : List.of(atFirst, fromSecond)) {
            try {
                assertThat(each.get()).as("round %d", round).isEqualTo(count);
            } catch (ExecutionException e) {
                assertThat(abrupt).as("round %d: %s", round, e).isTrue();
                assertThat(e).rootCause().isInstanceOf(IOException.class).isNotInstanceOf(SocketTimeoutException.class);
            }
        }
    }
}

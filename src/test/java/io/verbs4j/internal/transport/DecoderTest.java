package io.verbs4j.internal.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** Seeded fuzzing of the handshake and of frame headers, and a model of two ends' credits. */
final class DecoderTest {
    private static final Hello HELLO = Hello.of(Hello.Content.MESSAGES, Settings.DEFAULTS);

    @Test
    void aDamagedHelloIsRefusedOrWithinTheLimits() {
        SplittableRandom random = new SplittableRandom(1);
        int refused = 0;
        for (int round = 0; round < 20_000; round++) {
            byte[] bytes = Arrays.copyOf(HELLO.toBytes(), 1 + random.nextInt(56));
            bytes[random.nextInt(Math.min(16, bytes.length))] = (byte) random.nextInt();
            try {
                Hello hello = Hello.parse(bytes, Hello.Content.MESSAGES);
                assertThat(hello.toBytes()).isEqualTo(Arrays.copyOf(bytes, 16));
                assertThat(hello.window()).isBetween(1, 60);
                assertThat(hello.largestClass()).isBetween(0, 7);
                assertThat(hello.maxMessage()).isBetween(1, 1 << 30);
                assertThat(hello.timeoutMillis()).isBetween(1000, 86_400_000);
            } catch (ProtocolException e) {
                assertThat(e.getMessage()).hasSizeLessThanOrEqualTo(56);
                refused++;
            }
        }
        assertThat(refused).isBetween(1000, 19_000);
    }

    @Test
    void noHeadersBuyMoreThanTheWindow() {
        SplittableRandom random = new SplittableRandom(2);
        for (int round = 0; round < 20_000; round++) {
            Credits credits = started();
            int unsettled = 0;
            int frames = 0;
            try {
                while (frames <= Credits.RECEIVES) {
                    for (; credits.maySendData(); unsettled++) {
                        assertThat(credits.nextSize()).isBetween(2560, 327_680);
                        credits.spend(Frame.DATA, 0);
                    }
                    long header = Frame.header(random.nextInt(2), random.nextInt(9), 0, random.nextInt(8), 0)
                            ^ (random.nextInt(4) == 0 ? 1L << random.nextInt(64) : 0);
                    credits.arrived(header, random.nextInt(8) / 7);
                    unsettled -= Frame.dataGrant(header);
                    assertThat(unsettled).isNotNegative();
                    frames++;
                }
            } catch (ProtocolException expected) {
                // Nothing was granted, so one frame more than the receives must be refused at the latest.
            }
            assertThat(frames).isLessThanOrEqualTo(Credits.RECEIVES);
        }
    }

    private static Credits started() {
        Credits credits = new Credits();
        credits.start(HELLO);
        return credits;
    }

    private static final class End {
        final Credits credits = started();
        final ArrayDeque<Long> wire = new ArrayDeque<>();
        int unread;
        boolean beatDue;

        void serve() {
            while (beatDue || credits.isGrantDue()) {
                credits.posted(0);
                if (!credits.maySendControl()) {
                    return;
                }
                wire.add(credits.spend(0, 0));
                beatDue = false;
            }
        }

        void take(End other) throws ProtocolException {
            Long header = other.wire.poll();
            if (header != null) {
                int payload = Frame.flags(header) & Frame.DATA;
                credits.arrived(header, payload);
                unread += payload;
            }
            serve();
        }

        void read() {
            if (unread > 0) {
                unread--;
                credits.freeData();
                serve();
            }
        }
    }

    @Test
    void twoEndsNeitherDeadlockNorChatterForEver() throws ProtocolException {
        for (int seed = 0; seed < 2000; seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            End[] ends = {new End(), new End()};
            for (int step = random.nextInt(300); step > 0; step--) {
                int side = random.nextInt(2);
                End end = ends[side];
                switch (random.nextInt(4)) {
                    case 0 -> end.take(ends[1 - side]);
                    case 1 -> end.read();
                    case 2 -> {
                        end.beatDue = true;
                        end.serve();
                    }
                    default -> {
                        if (end.credits.maySendData()) {
                            end.wire.add(end.credits.spend(Frame.DATA, 0));
                        }
                    }
                }
            }
            for (int step = 0; step < 100; step++) {
                ends[step % 2].take(ends[1 - step % 2]);
                ends[step % 2].read();
            }
            for (End end : ends) {
                assertThat(end.wire).as("seed %d", seed).isEmpty();
                assertThat(end.credits.maySendData()).as("seed %d", seed).isTrue();
                assertThat(end.beatDue)
                        .as("a heartbeat is stuck with seed %d", seed)
                        .isFalse();
            }
        }
    }
}

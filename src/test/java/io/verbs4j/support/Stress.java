package io.verbs4j.support;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.BufferPool;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.PinnedMemory;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.Resource;
import io.verbs4j.model.Access;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.RequestFailure;
import io.verbs4j.support.ConnectionRig.Ends;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.Stream;

/**
 * Posts, polls, waits, disconnects and closes at random from several threads, and accounts for every callback. It takes
 * a seed and a number of seconds, and exits with 0 if all went well.
 */
public final class Stress {
    private static final int THREADS = 4;
    private static final int WORLDS = 3;

    private static final AtomicLong TOKENS = new AtomicLong();
    private static final AtomicLong SUCCESSES = new AtomicLong();
    private static final AtomicLong FAILURES = new AtomicLong();

    private Stress() {}

    public static void main(String[] arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        System.setProperty("verbs4j.linger", "2");
        AtomicReferenceArray<World> worlds = new AtomicReferenceArray<>(WORLDS);
        for (int at = 0; at < WORLDS; at++) {
            worlds.set(at, new World());
        }
        long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(Long.parseLong(arguments[1]));
        SplittableRandom seeds = new SplittableRandom(Long.parseLong(arguments[0]));
        List<Thread> threads = Stream.generate(seeds::split)
                .limit(THREADS)
                .map(random -> new Thread(() -> work(worlds, random, end)))
                .toList();
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            TimeUnit.NANOSECONDS.timedJoin(thread, end + 2 * PATIENCE.toNanos() - System.nanoTime());
            assertThat(thread.isAlive())
                    .as("a thread hangs at %s", Arrays.toString(thread.getStackTrace()))
                    .isFalse();
        }
        for (int at = 0; at < WORLDS; at++) {
            worlds.get(at).retire();
        }
        assertThat(List.of(PinnedMemory.pinnedBytes(), TestBackEnd.CURRENT.objects()))
                .containsOnly(0L);
        assertThat(List.of(SUCCESSES.get(), FAILURES.get())).allMatch(count -> count > 0);
        System.out.println(SUCCESSES + " successes and " + FAILURES + " failures");
    }

    private static void work(AtomicReferenceArray<World> worlds, SplittableRandom random, long end) {
        try {
            while (System.nanoTime() - end < 0) {
                int at = random.nextInt(WORLDS);
                if (random.nextInt(1500) == 0) {
                    worlds.getAndSet(at, new World()).retire();
                } else {
                    worlds.get(at).act(random);
                }
            }
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    /** One open device with one connection. */
    private static final class World implements CompletionHandler {
        private final ConnectionRig rig = new ConnectionRig();
        private final RegisteredBuffer buffer = rig.buffer(32 << 10, Access.REMOTE_WRITE, Access.REMOTE_READ);
        private final RemoteBuffer remote = buffer.remote();
        private final BufferPool pool = rig.domain.bufferPool(1 << 20).build();
        private final Ends ends = rig.connect(rig.newClient(), rig.newClient());
        private final CompletionQueue completions = rig.clientCompletions;
        private final Set<Long> owed = ConcurrentHashMap.newKeySet();

        World() throws InterruptedException {}

        void act(SplittableRandom random) throws InterruptedException {
            Connection end = random.nextBoolean() ? ends.client() : ends.server();
            int choice = random.nextInt(4000);
            switch (choice) {
                case 0 -> end.disconnect();
                case 1 -> end.close();
                case 2 -> buffer.close();
                case 3 -> pool.close();
                case 4 -> closeUnderTraffic(random.nextBoolean() ? completions : rig.domain);
                case 5 -> closeUnderTraffic(rig.device);
                default -> {
                    if (choice < 60) {
                        completions.poll(this, 8, Duration.ofMillis(1));
                    } else if (choice < 1800) {
                        completions.poll(this, 1 + random.nextInt(8));
                    } else {
                        post(end.queuePair(), random);
                    }
                }
            }
        }

        /** Sends that find no receive are cut off, and the close says so. */
        private static void closeUnderTraffic(Resource resource) {
            try {
                resource.close();
            } catch (RdmaException lost) {
                assertThat(lost.reason()).isEqualTo(RdmaException.Reason.REQUEST_FAILED);
            }
        }

        private void post(QueuePair pair, SplittableRandom random) {
            for (int left = 1 + random.nextInt(3); left > 0; left--) {
                long token = TOKENS.incrementAndGet();
                owed.add(token);
                if (!stage(pair, token, random)) {
                    assertThat(owed.remove(token))
                            .as("a callback for a request that was refused")
                            .isTrue();
                }
                pair.receives().submit();
            }
            pair.sends().submit();
        }

        private boolean stage(QueuePair pair, long token, SplittableRandom random) {
            int size = random.nextInt(1 << random.nextInt(15));
            try (RegisteredBuffer pooled = pool.allocate(16 << 10)) {
                RegisteredBuffer local = random.nextBoolean() ? buffer : pooled;
                return switch (random.nextInt(5)) {
                    case 0 -> pair.sends().send(token, local, 0, size);
                    case 1 -> pair.sends().write(token, local, 0, size, remote, 0);
                    case 2 -> pair.sends().read(token, local, 0, size, remote, 0);
                    default -> pair.receives().receive(token, local);
                };
            } catch (IllegalStateException e) {
                assertThat(e).hasMessageEndingWith("is closed");
                return false;
            }
        }

        void retire() throws Exception {
            ends.close();
            Eventually.holds(
                    "the callbacks of " + owed,
                    () -> completions.poll(this, 64) == CompletionQueue.CLOSED || owed.isEmpty());
            closeUnderTraffic(rig.device);
        }

        @Override
        public void onSuccess(Completion completion) {
            SUCCESSES.incrementAndGet();
            assertThat(owed.remove(completion.token())).as("a second callback").isTrue();
        }

        @Override
        public void onFailure(Completion completion, RequestFailure failure) {
            FAILURES.incrementAndGet();
            assertThat(owed.remove(completion.token()))
                    .as("a second callback: %s", failure)
                    .isTrue();
        }
    }
}

package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.BufferPool;
import io.verbs4j.CompletionQueue;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Several threads lend, view, expose, post, hand over and close the buffers of one small pool. Each loan is filled with a
 * number of its own, and by no route may it meet another's.
 */
final class PoolIsolationTest {
    private static final int THREADS = 4;
    private static final int KEPT = 6;

    /** A buffer, and the number that fills it. */
    private record Loan(RegisteredBuffer buffer, long tag) {}

    private record StaleView(ByteBuffer view, long tag) {}

    private record StaleKey(RemoteBuffer remote, long tag) {}

    private final Rig rig = new Rig();
    private final BufferPool pool = rig.domain
            .bufferPool(512 << 10)
            .access(Access.REMOTE_READ, Access.REMOTE_WRITE)
            .build();
    private final AtomicLong tags = new AtomicLong();
    private final Queue<Loan> handedOver = new ConcurrentLinkedQueue<>();
    private final Set<Long> addresses = ConcurrentHashMap.newKeySet();

    @AfterEach
    void close() {
        rig.close();
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2})
    void noUserMeetsAnothersBytes(long seed) throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(THREADS);
        List<Future<?>> users = LongStream.range(0, THREADS)
                .<Future<?>>mapToObj(thread -> threads.submit(new User(seed * THREADS + thread)))
                .toList();
        threads.shutdown();
        for (Future<?> user : users) {
            user.get(5, TimeUnit.MINUTES);
        }
        handedOver.forEach(loan -> loan.buffer.close());

        assertThat(pool.lentBuffers()).isZero();
        assertThat(addresses).as("slots were reused").hasSizeLessThan((int) tags.get());
    }

    private final class User implements Callable<Void> {
        private final Random random;
        private final List<Loan> loans = new ArrayList<>();
        private final Deque<StaleView> views = new ArrayDeque<>();
        private final Deque<StaleKey> keys = new ArrayDeque<>();
        private final RegisteredBuffer scratch = rig.buffer(8192, Access.REMOTE_WRITE);
        private final CompletionQueue completions = rig.device.newCompletionQueue(512);
        private QueuePair client;
        private QueuePair server;

        User(long seed) {
            random = new Random(seed);
            connect();
        }

        private void connect() {
            client = rig.domain.queuePair(completions).build();
            server = rig.domain.queuePair(completions).build();
            rig.connect(client, server);
        }

        @Override
        public Void call() throws Exception {
            for (int step = 0; step < 100 + TestDevice.repeats(2500); step++) {
                if (loans.size() < KEPT) {
                    lend();
                }
                if (!loans.isEmpty()) {
                    finish(loans.remove(random.nextInt(loans.size())));
                }
                useStaleViews();
                closeForAnother();
                if (random.nextInt(100) == 0) {
                    useStaleKey();
                }
                if (random.nextInt(1000) == 0) {
                    pool.trim();
                }
            }
            loans.forEach(loan -> loan.buffer.close());
            return null;
        }

        private void lend() {
            for (int count = 1 + random.nextInt(2); count > 0; count--) {
                pool.tryAllocate(64 << (2 * random.nextInt(3))).ifPresent(buffer -> {
                    check(buffer, buffer.length(), 0);
                    long tag = tags.incrementAndGet();
                    for (int at = 0; at < buffer.length(); at += 8) {
                        buffer.putLong(at, tag);
                    }
                    addresses.add(buffer.address());
                    loans.add(new Loan(buffer, tag));
                });
            }
        }

        private void check(RegisteredBuffer buffer, long length, long tag) {
            for (int at = 0; at < length; at += 8) {
                if (buffer.getLong(at) != tag) {
                    assertThat(buffer.getLong(at)).as("offset %d", at).isEqualTo(tag);
                }
            }
        }

        private void finish(Loan loan) throws InterruptedException {
            RegisteredBuffer buffer = loan.buffer;
            check(buffer, buffer.length(), loan.tag);
            switch (random.nextInt(8)) {
                case 0 ->
                    keep(
                            views,
                            new StaleView(
                                    buffer.view()
                                            .slice(8, 8)
                                            .order(buffer.view().order()),
                                    loan.tag));
                case 1 -> keep(keys, new StaleKey(buffer.remote(), loan.tag));
                case 2, 3 -> sendAndCloseInFlight(loan);
                case 4 -> writeWhileAnotherCloses(loan);
                default -> {}
            }
            buffer.close();
        }

        private <T> void keep(Deque<T> stale, T item) {
            stale.add(item);
            if (stale.size() > KEPT) {
                stale.remove();
            }
        }

        private void sendAndCloseInFlight(Loan loan) throws InterruptedException {
            long length = loan.buffer.length();
            server.receives().receive(1, scratch);
            server.receives().submit();
            client.sends().send(2, loan.buffer);
            loan.buffer.close();
            if (loans.size() < KEPT) {
                lend();
            }
            client.sends().submit();
            Outcomes.awaitSuccess(completions, 2);
            check(scratch, length, loan.tag);
        }

        private void writeWhileAnotherCloses(Loan loan) {
            handedOver.add(loan);
            for (int turn = 0; turn < 500; turn++) {
                long seen;
                try {
                    loan.buffer.putLong(0, loan.tag);
                    seen = loan.buffer.getLong(8);
                } catch (IllegalStateException closed) {
                    return;
                }
                if (seen != loan.tag) {
                    assertThat(seen).isEqualTo(loan.tag);
                }
            }
        }

        private void closeForAnother() {
            Loan loan = handedOver.poll();
            if (loan != null) {
                long seen = loan.tag;
                try {
                    loan.buffer.putLong(8, loan.tag);
                    seen = loan.buffer.getLong(0);
                } catch (IllegalStateException closed) {
                    // Its first user has closed it.
                }
                assertThat(seen).isEqualTo(loan.tag);
                loan.buffer.close();
            }
        }

        private void useStaleViews() {
            for (StaleView stale : views) {
                assertThat(stale.view.getLong(0)).isEqualTo(stale.tag);
                stale.view.putLong(0, stale.tag);
            }
        }

        /** The refusal breaks the connection, so the user makes a new one. */
        private void useStaleKey() throws InterruptedException {
            StaleKey stale = keys.poll();
            if (stale != null) {
                scratch.putLong(0, stale.tag);
                client.sends().read(3, scratch, 0, 8, stale.remote, 0);
                client.sends().submit();
                assertThat(Outcomes.await(completions, 1).get(0).succeeded()).isFalse();
                assertThat(scratch.getLong(0)).isEqualTo(stale.tag);
                client.close();
                server.close();
                connect();
            }
        }
    }
}

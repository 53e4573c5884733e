package io.verbs4j.contract;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.GateProbe;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.WaitSet;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Footprint;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.Rig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Lock;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Many waiters, wake-ups, callbacks and wait sets. */
final class WaitingTest {
    private static final Duration FOREVER = Duration.ofDays(1);

    private final Rig rig = new Rig();
    private final CompletionQueue completions = rig.nearCompletions;
    private final RegisteredBuffer buffer = rig.buffer(16, Access.REMOTE_WRITE);
    private final AtomicInteger callbacks = new AtomicInteger();
    private final CompletionHandler counter = CompletionHandler.throwing(done -> callbacks.incrementAndGet());

    @AfterEach
    void close() {
        rig.close();
    }

    private void write(QueuePair pair, int count) {
        for (int token = 0; token < count; token++) {
            pair.sends()
                    .stage(
                            token,
                            new SendRequest()
                                    .write(buffer.remote(), 8)
                                    .add(buffer, 0, 8)
                                    .signaled());
        }
        pair.sends().submit();
    }

    /** Starts a thread, and returns once it sleeps. */
    private static Future<Integer> sleeper(Callable<Integer> wait) throws Exception {
        FutureTask<Integer> task = new FutureTask<>(wait);
        Thread thread = new Thread(task);
        thread.start();
        Eventually.holds(
                "the sleep",
                () -> Stream.of(thread.getStackTrace())
                        .anyMatch(frame -> frame.getMethodName().matches("await|park")));
        return task;
    }

    private List<Future<Integer>> sleepers(int count) throws Exception {
        List<Future<Integer>> all = new ArrayList<>();
        while (all.size() < count) {
            all.add(sleeper(() -> completions.poll(counter, 1, FOREVER)));
        }
        return all;
    }

    private static void assertEach(List<Future<Integer>> sleepers, int result) throws InterruptedException {
        for (Future<Integer> sleeper : sleepers) {
            assertThat(ConnectionRig.await(sleeper)).isEqualTo(result);
        }
    }

    @Test
    void eachOfManySleepersGetsACompletion() throws Exception {
        for (int round = 0; round < 5; round++) {
            List<Future<Integer>> sleepers = sleepers(4);
            write(rig.near, 4);
            assertEach(sleepers, 1);
        }
    }

    @Test
    void aPlainSleeperDoesNotWaitBehindASolicitedOne() throws Exception {
        Future<Integer> solicited = sleeper(() -> completions.pollSolicited(counter, 1, FOREVER));
        Future<Integer> plain = sleeper(() -> completions.poll(counter, 1, FOREVER));
        write(rig.near, 1);
        Eventually.holds("the callback", () -> callbacks.get() == 1);
        completions.wakeup();
        assertThat(ConnectionRig.await(solicited) + ConnectionRig.await(plain)).isOne();
    }

    @Test
    void aCloseEndsEverySleep() throws Exception {
        List<Future<Integer>> sleepers = sleepers(3);
        completions.close();
        assertEach(sleepers, CompletionQueue.CLOSED);
    }

    @Test
    void aWakeupEndsEverySleepOrElseTheNextOneOnly() throws Exception {
        List<Future<Integer>> sleepers = sleepers(3);
        completions.wakeup();
        assertEach(sleepers, 0);

        completions.wakeup();
        assertThat(completions.poll(counter, 1, FOREVER)).isZero();
        List<Future<Integer>> later = sleepers(1);
        write(rig.near, 1);
        assertEach(later, 1);
    }

    @Test
    void whenReadyRunsOnceForALaterCompletionAnEarlierOneAndTheClose() throws Exception {
        Semaphore ready = new Semaphore(0);
        completions.whenReady(ready::release);
        assertThat(ready.tryAcquire(50, TimeUnit.MILLISECONDS)).isFalse();
        write(rig.near, 1);
        assertThat(ready.tryAcquire(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();

        completions.whenReady(ready::release);
        assertThat(ready.tryAcquire(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();
        assertThat(completions.poll(counter, 1)).isOne();

        completions.whenReady(ready::release);
        completions.close();
        assertThat(ready.tryAcquire(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();
        completions.whenReady(ready::release);
        assertThat(ready.tryAcquire(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();
        assertThat(ready.availablePermits()).isZero();
    }

    @Test
    void whenReadyRunsForCallbacksThatTheDeviceRaisesNoEventFor() throws Exception {
        rig.near.receives().receive(1, buffer);
        rig.near.receives().submit();
        CompletableFuture<Void> ready = new CompletableFuture<>();
        completions.whenReady(() -> ready.complete(null));
        rig.near.close();
        ConnectionRig.await(ready);
        assertThat(Outcomes.await(completions, 1)).noneMatch(Outcome::succeeded);
    }

    @Test
    void aWaitSetSelectsTheQueuesThatAreReadyForAsLongAsTheyAre() throws Exception {
        try (WaitSet set = new WaitSet()) {
            List<CompletionQueue> selected = new ArrayList<>();
            set.add(completions);
            set.add(rig.farCompletions);
            assertThat(set.select(selected::add, Duration.ofMillis(20))).isZero();

            Future<Integer> selection = sleeper(() -> set.select(selected::add, FOREVER));
            assertThatIllegalStateException().isThrownBy(() -> set.select(selected::add, Duration.ZERO));
            write(rig.far, 1);
            assertThat(ConnectionRig.await(selection)).isOne();
            assertThat(set.select(selected::add, PATIENCE)).isOne();
            assertThat(selected).containsExactly(rig.farCompletions, rig.farCompletions);

            set.remove(rig.farCompletions);
            assertThat(set.select(selected::add, Duration.ofMillis(20))).isZero();
            completions.close();
            assertThat(set.select(selected::add, PATIENCE)).isOne();
            assertThat(set.select(selected::add, Duration.ofMillis(20))).isZero();
            set.wakeup();
            assertThat(set.select(selected::add, FOREVER)).isZero();
        }
    }

    @Test
    void threadsDoNotGrowWithQueues() throws Exception {
        long threads = Footprint.now().threads();
        try (WaitSet set = new WaitSet()) {
            for (int count = 0; count < 100; count++) {
                set.add(rig.device.newCompletionQueue(4));
            }
            assertThat(Footprint.now().threads()).isLessThanOrEqualTo(threads + 1);
            set.add(completions);
            write(rig.near, 1);
            assertThat(set.select(queue -> queue.poll(counter, 1), PATIENCE)).isOne();
            assertThat(callbacks).hasValue(1);
        }
    }

    @Test
    void postsAndPollsGoOnWhileTheDevicesLockIsHeld() throws Exception {
        Lock lock = GateProbe.deviceLock(rig.device);
        QueuePair unconnected = rig.domain.queuePair(completions).build();
        RemoteBuffer bad = RemoteBuffer.of(buffer.address(), 16, buffer.remote().key() ^ 0x5500);
        FutureTask<Boolean> traffic = new FutureTask<>(() -> {
            assertThatIllegalStateException()
                    .isThrownBy(() -> unconnected.sends().send(0, buffer));
            write(rig.near, 1);
            Outcomes.awaitSuccess(completions, 1);
            rig.near.sends().read(1, buffer, 0, 8, bad, 0);
            rig.near.sends().submit();
            return Outcomes.await(completions, 1).get(0).succeeded();
        });
        lock.lock();
        try {
            new Thread(traffic).start();
            assertThat(ConnectionRig.await(traffic)).isFalse();
        } finally {
            lock.unlock();
        }
    }
}

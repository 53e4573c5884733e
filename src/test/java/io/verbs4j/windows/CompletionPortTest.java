package io.verbs4j.windows;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Waiting through the completion port, and changing between it and a thread's own wait. */
@Tag("windows")
final class CompletionPortTest {
    private final Rig rig = new Rig();
    private final RegisteredBuffer buffer = rig.buffer(8, Access.LOCAL_WRITE);
    private final Semaphore ready = new Semaphore(0);

    @AfterEach
    void close() {
        rig.close();
    }

    private void send() throws InterruptedException {
        rig.receive(1, buffer, 0, 8);
        rig.run(new SendRequest().send());
    }

    private void awaitReady() throws InterruptedException {
        assertThat(ready.tryAcquire(TestDevice.PATIENCE.toSeconds(), TimeUnit.SECONDS))
                .isTrue();
    }

    @Test
    void aCallbackOutlivesTheThreadThatAskedForIt() throws Exception {
        WinVerbsTest.onThreadThatEnds(Executors.callable(() -> rig.farCompletions.whenReady(ready::release)));
        assertThat(ready.availablePermits()).isZero();

        send();
        awaitReady();
    }

    @Test
    void aWaitIsWokenAfterAnotherThreadsWaitWasCancelledByItsEnd() throws Exception {
        WinVerbsTest.onThreadThatEnds(() -> rig.farCompletions.poll(new Outcomes(), 1, Duration.ofMillis(1)));
        FutureTask<Integer> waiter = startWaiter();
        Thread.sleep(100);

        send();
        assertThat(waiter.get(20, TimeUnit.SECONDS)).isOne();
    }

    private FutureTask<Integer> startWaiter() {
        FutureTask<Integer> waiter =
                new FutureTask<>(() -> rig.farCompletions.poll(new Outcomes(), 1, Duration.ofMinutes(1)));
        new Thread(waiter).start();
        return waiter;
    }

    @Test
    void noWakeUpIsLostInAnyMixOfWaitsAndCallbacks() throws Exception {
        Random random = new Random(1);
        for (int round = 0; round < 300; round++) {
            boolean callback = random.nextBoolean();
            boolean thread = !callback || random.nextBoolean();
            if (random.nextInt(4) == 0) {
                assertThat(rig.farCompletions.poll(new Outcomes(), 1, Duration.ofNanos(100_000)))
                        .isZero();
            }
            FutureTask<Integer> waiter = thread ? startWaiter() : null;
            if (callback) {
                rig.farCompletions.whenReady(ready::release);
            }
            LockSupport.parkNanos(random.nextInt(500_000));
            send();
            if (callback) {
                awaitReady();
            }
            assertThat(
                            thread
                                    ? waiter.get(20, TimeUnit.SECONDS)
                                    : Outcomes.await(rig.farCompletions, 1).size())
                    .isOne();
        }
    }

    /** One wait on events takes 64 at most, and each device has a file of its own. */
    @Test
    void oneThreadWatchesHundredsOfQueuesOnTwoDevices() throws Exception {
        try (Rig second = new Rig()) {
            for (int queue = 0; queue < 200; queue++) {
                (queue % 2 == 0 ? rig : second).device.newCompletionQueue(1).whenReady(() -> {});
            }
            rig.farCompletions.whenReady(ready::release);
            second.farCompletions.whenReady(ready::release);
            Eventually.holds(
                    "one watcher",
                    () -> Thread.getAllStackTraces().keySet().stream()
                                    .filter(thread -> thread.getName().equals("verbs4j-watcher"))
                                    .count()
                            == 1);

            send();
            awaitReady();
            second.receive(1, second.buffer(8, Access.LOCAL_WRITE), 0, 8);
            second.run(new SendRequest().send());
            awaitReady();
        }
    }
}

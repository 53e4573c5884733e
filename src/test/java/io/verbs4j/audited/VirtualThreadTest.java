package io.verbs4j.audited;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.ConnectionRig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Ten thousand virtual threads wait on a thousand queues, with two carriers. */
@Tag("linux")
final class VirtualThreadTest {
    private static final int QUEUES = 1000;
    private static final int WAITERS = 10;

    @Test
    void waitersHoldNoCarrierAndEachGetsItsCompletion() throws Exception {
        assumeTrue(Runtime.version().feature() >= 21, "this JVM lacks virtual threads");
        ChildJvm.Result result = ChildJvm.run(
                List.of(
                        "-Xmx256m",
                        "-Djdk.virtualThreadScheduler.parallelism=2",
                        "-Djdk.virtualThreadScheduler.maxPoolSize=2"),
                Map.of("SOFTVERBS_PROFILE", "default"),
                VirtualThreadTest.class,
                System.getProperty("verbs4j.test.idleSeconds", "0"));
        assertThat(result.status()).as("%s", result).isZero();
        assertThat(result.out()).contains(QUEUES * WAITERS + " callbacks");
        System.out.print(result.out());
    }

    /** Takes a number of seconds for which to measure the idle process. */
    public static void main(String[] arguments) throws Exception {
        ExecutorService threads = (ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        try (Device device = Rdma.open("soft0")) {
            ProtectionDomain domain = device.newProtectionDomain();
            RegisteredBuffer buffer = domain.allocate(16, Access.REMOTE_WRITE).buffer();
            CompletionHandler handler = CompletionHandler.throwing(done -> {});
            CountDownLatch started = new CountDownLatch(QUEUES * WAITERS);
            List<QueuePair> pairs = new ArrayList<>();
            List<Future<Integer>> waiters = new ArrayList<>();
            while (pairs.size() < QUEUES) {
                CompletionQueue completions = device.newCompletionQueue(32);
                QueuePair pair = domain.queuePair(completions)
                        .sendDepth(16)
                        .receiveDepth(1)
                        .build();
                pair.connect(pair.endpoint());
                pairs.add(pair);
                for (int waiter = 0; waiter < WAITERS; waiter++) {
                    waiters.add(threads.submit(() -> {
                        started.countDown();
                        return completions.poll(handler, 1, Duration.ofDays(1));
                    }));
                }
            }
            assertThat(started.await(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();
            assertThat(ConnectionRig.await(threads.submit(() -> "ran"))).isEqualTo("ran");
            measureIdle(Integer.parseInt(arguments[0]));

            for (QueuePair pair : pairs) {
                for (int token = 0; token < WAITERS; token++) {
                    pair.sends().write(token, buffer, 0, 8, buffer.remote(), 8);
                }
                pair.sends().submit();
            }
            int callbacks = 0;
            for (Future<Integer> waiter : waiters) {
                callbacks += ConnectionRig.await(waiter);
            }
            System.out.println(callbacks + " callbacks");
        }
    }

    private static void measureIdle(int seconds) throws InterruptedException {
        if (seconds > 0) {
            Thread.sleep(3000);
            Duration before = ProcessHandle.current().info().totalCpuDuration().orElseThrow();
            Thread.sleep(1000L * seconds);
            Duration used = ProcessHandle.current()
                    .info()
                    .totalCpuDuration()
                    .orElseThrow()
                    .minus(before);
            System.out.printf("idle: %.2f%% of a core%n", used.toMillis() / 10.0 / seconds);
        }
    }
}

package io.verbs4j.support;

import io.verbs4j.BufferPool;
import io.verbs4j.CompletionQueue;
import io.verbs4j.PinnedMemory;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;

/** A program that leaves a device open, with daemon threads posting and polling on it, and ends as it is told. */
public final class ExitingProgram {
    public static final String READY = "traffic flows";

    private ExitingProgram() {}

    public static void main(String[] arguments) throws Exception {
        String ending = arguments[0];
        Rig rig = new Rig();
        RegisteredBuffer buffer =
                rig.domain.allocate("forgotten", 33 * 4096, Access.REMOTE_WRITE).buffer();
        BufferPool pool = rig.domain.bufferPool(1 << 20).build();
        CountDownLatch flowing = new CountDownLatch(2);
        startTraffic(rig.near, rig.nearCompletions, buffer, buffer.remote(), flowing, Duration.ZERO);
        startTraffic(rig.far, rig.farCompletions, pool.allocate(64), buffer.remote(), flowing, Duration.ofSeconds(1));
        flowing.await();
        if (ending.equals("own-hook")) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> PinnedMemory.releaseAll(Duration.ofSeconds(30))));
        }
        System.out.println(READY);
        Thread.sleep(ThreadLocalRandom.current().nextInt(20));
        switch (ending) {
            case "exit" -> System.exit(3);
            case "exception" -> throw new ArithmeticException("on purpose");
            case "halt" -> Runtime.getRuntime().halt(4);
            case "wait" -> Thread.sleep(Duration.ofMinutes(5).toMillis());
            default -> {}
        }
    }

    /** The thread never stops, even when it finds its queues closed. */
    private static void startTraffic(
            QueuePair pair,
            CompletionQueue completions,
            RegisteredBuffer source,
            RemoteBuffer target,
            CountDownLatch flowing,
            Duration wait) {
        Thread thread = new Thread(new FutureTask<>(() -> {
            Outcomes outcomes = new Outcomes();
            while (true) {
                source.putLong(0, 1);
                pair.sends().write(0, source, 0, 64, target, 64);
                pair.sends().submit();
                if (completions.poll(outcomes, 8, wait) > 0) {
                    flowing.countDown();
                }
                outcomes.all().clear();
            }
        }));
        thread.setDaemon(true);
        thread.start();
    }
}

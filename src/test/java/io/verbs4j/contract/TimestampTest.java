package io.verbs4j.contract;

import static io.verbs4j.support.ConnectionRig.await;
import static io.verbs4j.support.Readings.await;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Completion;
import io.verbs4j.CompletionQueue;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.Status;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Timestamps of completions, and the moderation of their events. */
final class TimestampTest {
    private final Rig rig = new Rig();
    private final RegisteredBuffer buffer = rig.buffer(64, Access.LOCAL_WRITE);

    @AfterEach
    void close() {
        rig.close();
    }

    private CompletionQueue timestamped() {
        TestDevice.assumeCapability(rig.device, Capability.COMPLETION_TIMESTAMPS);
        return rig.device.newTimestampedCompletionQueue(256);
    }

    private QueuePair[] pair(CompletionQueue sends, CompletionQueue receives) {
        QueuePair[] pair = {
            rig.domain.queuePair(sends).build(), rig.domain.queuePair(receives).build()
        };
        rig.connect(pair[0], pair[1]);
        for (int token = 0; token < 8; token++) {
            pair[1].receives().receive(token, buffer, 0, 32);
        }
        pair[1].receives().submit();
        return pair;
    }

    @Test
    void aTimestampIsTheTimeOfTheCompletionAndNotOfThePoll() throws Exception {
        CompletionQueue sends = timestamped();
        CompletionQueue receives = timestamped();
        QueuePair sender = pair(sends, receives)[0];
        long before = rig.device.clock();
        sender.sends().send(0, buffer, 32, 8);
        sender.sends().submit();
        long sent = await(sends, 1, Completion::timestamp).get(0);
        CountDownLatch arrived = new CountDownLatch(1);
        receives.whenReady(arrived::countDown);
        assertThat(arrived.await(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();
        long between = rig.device.clock();
        Thread.sleep(5);
        assertThat(sent).isBetween(before, between);
        assertThat(await(receives, 1, Completion::timestamp).get(0)).isBetween(before, between);
    }

    @Test
    void theClockCountsNanoseconds() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.COMPLETION_TIMESTAMPS);
        long outerStart = System.nanoTime();
        long start = rig.device.clock();
        Thread.sleep(20);
        long elapsed = rig.device.clock() - start;
        assertThat(elapsed).isBetween(19_000_000L, (System.nanoTime() - outerStart) * 101 / 100);
    }

    @Test
    void onlyARequestThatTheDeviceReportedHasOne() throws Exception {
        CompletionQueue sends = timestamped();
        QueuePair[] pair = pair(sends, rig.farCompletions);
        for (int token = 0; token < 4; token++) {
            SendRequest request = new SendRequest().send().add(buffer, 32, 8);
            pair[0].sends().stage(token, token == 1 ? request.signaled() : request);
        }
        pair[0].sends().submit();
        assertThat(await(sends, 4, Completion::hasTimestamp)).containsExactly(false, true, false, true);
        await(
                rig.farCompletions,
                1,
                completion -> assertThatThrownBy(completion::timestamp)
                        .hasMessageContaining("newTimestampedCompletionQueue"));

        pair[0].sends().write(0, buffer, 0, 8, RemoteBuffer.of(8, 8, 0x7fffff00), 0);
        pair[0].sends().submit();
        await(
                sends,
                1,
                completion ->
                        assertThatThrownBy(completion::timestamp).hasMessageContaining("only a signaled success"));
    }

    @Test
    void aTimestampedQueueReportsAllThatAPlainOneDoes() throws Exception {
        CompletionQueue receives = timestamped();
        QueuePair[] pair = pair(rig.nearCompletions, receives);
        RemoteBuffer remote = rig.buffer(16, Access.REMOTE_WRITE).remote();
        pair[0].sends().stage(0, new SendRequest().send().add(buffer, 32, 5).immediate(0x01020304));
        pair[0].sends()
                .stage(1, new SendRequest().write(remote, 0).add(buffer, 32, 16).immediate(9));
        pair[0].sends().send(2, buffer, 32, 3);
        pair[0].sends().send(3, buffer, 0, 33);
        pair[0].sends().submit();
        assertThat(await(
                        receives,
                        3,
                        each -> each.token() + " " + each.length() + " " + each.immediate() + " "
                                + each.isRemoteWrite()))
                .containsExactly("0 5 16909060 false", "1 16 9 true", "2 3 0 false");
        List<Status> statuses = Outcomes.await(receives, 5).stream()
                .map(outcome -> outcome.failure().status())
                .toList();
        assertThat(statuses.get(0)).isIn(Status.LOCAL_LENGTH_ERROR, Status.LOCAL_OPERATION_ERROR);
        assertThat(statuses.subList(1, 5)).containsOnly(Status.FLUSHED);
        Outcomes.await(rig.nearCompletions, 4);
    }

    @Test
    void aModeratedQueueWakesOnlyAfterItsPeriodAndLosesNothing() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.EVENT_MODERATION);
        Duration period = Duration.ofMillis(4);
        rig.farCompletions.moderate(4, period);
        rig.receive(0, buffer, 0, 8);
        CompletableFuture<Long> woken = new CompletableFuture<>();
        rig.farCompletions.whenReady(() -> woken.complete(System.nanoTime()));
        long start = System.nanoTime();
        rig.run(new SendRequest().send());
        assertThat(woken.get(PATIENCE.toSeconds(), TimeUnit.SECONDS) - start)
                .isGreaterThanOrEqualTo(period.toNanos() * 9 / 10);
        Outcomes.awaitSuccess(rig.farCompletions, 1);

        rig.farCompletions.moderate(0, Duration.ZERO);
        assertThatThrownBy(() -> rig.farCompletions.moderate(4, Duration.ZERO))
                .hasMessageContaining("must be from 1 to");
        assertThatThrownBy(() -> rig.farCompletions.moderate(4, Duration.ofDays(1)))
                .hasMessageContaining("microseconds");
        assertThatThrownBy(() -> rig.farCompletions.moderate(1 << 16, period)).hasMessageContaining("count");
    }
}

package io.verbs4j.contract;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Limit;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Polling, waiting and signalling. */
final class CompletionTest {
    private static final Duration FOREVER = Duration.ofDays(1);

    private final Rig rig = new Rig();
    private final SendQueue sends = rig.near.sends();
    private final RegisteredBuffer buffer = rig.buffer(16, Access.REMOTE_WRITE);
    private final Outcomes outcomes = new Outcomes();

    @AfterEach
    void close() {
        rig.close();
    }

    private boolean write(long token) {
        return sends.write(token, buffer, 0, 8, buffer.remote(), 8);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void whenAHandlerThrowsTheRestArriveOnTheNextPoll(boolean signalEach) throws Exception {
        for (int token = 0; token < 8; token++) {
            write(token);
            if (signalEach || token == 7) {
                sends.submit();
            }
        }
        CompletionHandler picky = CompletionHandler.throwing(completion -> {
            if (completion.token() == 1) {
                throw new ArithmeticException();
            }
        });

        assertThatThrownBy(() -> {
                    while (rig.nearCompletions.poll(picky, 8, PATIENCE) > 0) {}
                })
                .isInstanceOf(ArithmeticException.class);
        assertThat(Outcomes.awaitSuccess(rig.nearCompletions, 6))
                .map(Outcome::token)
                .containsExactly(2L, 3L, 4L, 5L, 6L, 7L);
    }

    @Test
    void unsignaledBatchesNeverFillTheQueueForGood() throws Exception {
        for (int token = 0; token < 1000; token++) {
            while (!write(token)) {
                assertThat(rig.nearCompletions.poll(outcomes, 5, PATIENCE)).isBetween(1, 5);
            }
            sends.submitUnsignaled();
        }
        assertThat(outcomes.all())
                .hasSizeGreaterThan(900)
                .map(Outcome::token)
                .isEqualTo(LongStream.range(0, outcomes.all().size()).boxed().toList());
    }

    @Test
    void aHandlerMayPostAndCloseButNotPoll() throws Exception {
        write(0);
        sends.submit();
        CompletionHandler chain = CompletionHandler.throwing(completion -> {
            assertThatIllegalStateException().isThrownBy(() -> rig.nearCompletions.poll(outcomes, 1));
            if (completion.token() == 100) {
                rig.device.close();
            } else {
                write(completion.token() + 1);
                sends.submit();
            }
        });

        int callbacks = 0;
        for (int count; (count = rig.nearCompletions.poll(chain, 4, PATIENCE)) > 0; ) {
            callbacks += count;
        }
        assertThat(callbacks).isEqualTo(101);
        assertThat(rig.nearCompletions.poll(outcomes, 1)).isEqualTo(CompletionQueue.CLOSED);
    }

    private FutureTask<Integer> sleepOn(Callable<Integer> wait, Consumer<Thread> whenAsleep) throws Exception {
        FutureTask<Integer> task = new FutureTask<>(wait);
        Thread thread = new Thread(task);
        thread.start();
        Eventually.holds(
                "the native wait",
                () -> Stream.of(thread.getStackTrace())
                        .anyMatch(frame -> frame.getMethodName().equals("await")));
        whenAsleep.accept(thread);
        return task;
    }

    @Test
    void aCompletionEndsAWait() throws Exception {
        FutureTask<Integer> wait = sleepOn(() -> rig.nearCompletions.poll(outcomes, 1, FOREVER), thread -> {
            write(0);
            sends.submit();
        });
        assertThat(ConnectionRig.await(wait)).isOne();
    }

    @Test
    void aCloseEndsAWait() throws Exception {
        FutureTask<Integer> wait =
                sleepOn(() -> rig.nearCompletions.poll(outcomes, 1, FOREVER), thread -> rig.nearCompletions.close());
        assertThat(ConnectionRig.await(wait)).isEqualTo(CompletionQueue.CLOSED);
    }

    @Test
    void anInterruptEndsAWaitAndLeavesTheQueueUsable() throws Exception {
        FutureTask<Integer> wait = sleepOn(() -> rig.nearCompletions.poll(outcomes, 1, FOREVER), Thread::interrupt);

        assertThatThrownBy(() -> wait.get(PATIENCE.toSeconds(), TimeUnit.SECONDS))
                .hasCauseInstanceOf(InterruptedException.class);
        rig.run(new SendRequest().write(buffer.remote(), 0));
    }

    @Test
    void aSolicitedMessageEndsASolicitedWait() throws Exception {
        rig.receive(1, buffer, 0, 8);
        FutureTask<Integer> wait = sleepOn(() -> rig.farCompletions.pollSolicited(outcomes, 8, FOREVER), thread -> {});
        rig.run(new SendRequest().send().solicited());
        assertThat(ConnectionRig.await(wait)).isOne();
    }

    @Test
    void onlyASolicitedMessageEndsASolicitedWait() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.SOLICITED_EVENTS);
        rig.receive(1, buffer, 0, 8);
        rig.receive(2, buffer, 0, 8);
        FutureTask<Integer> wait = sleepOn(() -> rig.farCompletions.pollSolicited(outcomes, 8, FOREVER), thread -> {});

        rig.run(new SendRequest().send());
        assertThatThrownBy(() -> wait.get(100, TimeUnit.MILLISECONDS)).isInstanceOf(TimeoutException.class);
        rig.run(new SendRequest().send().solicited());
        assertThat(ConnectionRig.await(wait)).isEqualTo(2);
    }

    @Test
    void closeReturnsAfterEventsThatNobodyTook() throws Exception {
        assertThat(rig.nearCompletions.poll(outcomes, 1, Duration.ofMillis(20))).isZero();
        assertThat(rig.farCompletions.poll(outcomes, 1, Duration.ofMillis(20))).isZero();
        rig.receive(1, buffer, 0, 8);
        sends.send(2, buffer, 8, 8);
        sends.submit();
        CompletionHandler thrower = CompletionHandler.throwing(completion -> {
            throw new ArithmeticException();
        });
        assertThatThrownBy(() -> rig.nearCompletions.poll(thrower, 1, PATIENCE))
                .isInstanceOf(ArithmeticException.class);

        rig.device.close();
        assertThat(rig.farCompletions.isOpen()).isFalse();
    }

    @Test
    void queuePairsDeeperThanTheirCompletionQueueAreRefusedWithTheSizeNeeded() {
        QueuePairBuilder builder = rig.domain
                .queuePair(rig.device.newCompletionQueue(100))
                .sendDepth(30)
                .receiveDepth(30);
        QueuePair first = builder.build();

        assertThatIllegalArgumentException().isThrownBy(builder::build).withMessageContaining("capacity of 120");
        first.close();
        assertThat(builder.build().isOpen()).isTrue();
    }

    @Test
    void aResizeKeepsCompletionsAndMakesRoom() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.COMPLETION_QUEUE_RESIZE);
        rig.receive(7, buffer, 0, 8);
        rig.run(new SendRequest().send());

        rig.farCompletions.resize(4096);
        rig.domain.queuePair(rig.farCompletions).sendDepth(2000).build();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> rig.farCompletions.resize(1024))
                .withMessageContaining("from 2192");
        assertThat(Outcomes.awaitSuccess(rig.farCompletions, 1).get(0).token()).isEqualTo(7);
    }

    @Test
    void aVectorOutOfRangeIsRefusedWithTheRange() {
        int count = (int) rig.device.info().limit(Limit.COMPLETION_VECTORS);
        for (int vector : new int[] {-1, count}) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> rig.device.newCompletionQueue(1, vector))
                    .withMessageContaining("from 0 to " + (count - 1));
        }
        assertThat(rig.device.newCompletionQueue(1, count - 1).isOpen()).isTrue();
    }
}

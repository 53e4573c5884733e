package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.GateProbe;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.model.Access;
import io.verbs4j.model.RdmaException;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Rig;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which thread a batch belongs to. Each test also runs after a thread has become the queue's resident. */
final class OwnershipTest {
    private final Rig rig = new Rig();
    private final SendQueue sends = rig.near.sends();
    private final RegisteredBuffer buffer = rig.buffer(16, Access.REMOTE_WRITE);

    @AfterEach
    void close() {
        rig.close();
    }

    private boolean write(long token) {
        return sends.write(token, buffer, 0, 8, buffer.remote(), 8);
    }

    /** Enters the queue many times in a row with no traffic, since each request is refused once it is inside. */
    private void useAlone(int times) {
        RegisteredBuffer foreign = rig.device.newProtectionDomain().allocate(8).buffer();
        for (int time = 0; time < times; time++) {
            assertThatIllegalArgumentException().isThrownBy(() -> sends.send(0, foreign));
        }
    }

    private static <T> Future<T> onThread(ThreadFactory threads, Callable<T> task) {
        FutureTask<T> future = new FutureTask<>(task);
        threads.newThread(future).start();
        return future;
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 300})
    void threadsWithOneIdAreStillTwo(int earlierUses) throws Exception {
        ThreadFactory twins = task -> new Thread(task) {
            @Override
            @SuppressWarnings("deprecation")
            public long getId() {
                return 7_000_000;
            }
        };
        Future<List<Integer>> submitted = onThread(twins, () -> {
            useAlone(earlierUses);
            write(1);
            return List.of(ConnectionRig.await(onThread(twins, sends::submit)), sends.submit());
        });
        assertThat(ConnectionRig.await(submitted)).containsExactly(0, 1);
        Outcomes.awaitSuccess(rig.nearCompletions, 1);
    }

    @ParameterizedTest
    @CsvSource({"0, false", "0, true", "300, false", "300, true"})
    void theBatchOfAThreadThatDiedIsSubmitted(int earlierUses, boolean anotherPosts) throws Exception {
        Thread doomed = new Thread(() -> {
            useAlone(earlierUses);
            write(1);
        });
        doomed.start();
        doomed.join();
        if (anotherPosts) {
            assertThat(write(2)).isTrue();
            assertThat(sends.submit()).isOne();
        }
        assertThat(Outcomes.awaitSuccess(rig.nearCompletions, anotherPosts ? 2 : 1)
                        .get(0)
                        .token())
                .isOne();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 300})
    void anInterruptEndsTheWaitForAnotherThreadsBatch(int earlierUses) throws Exception {
        useAlone(earlierUses);
        write(1);
        Future<Boolean> second = onThread(Thread::new, () -> {
            Thread.currentThread().interrupt();
            assertThatThrownBy(() -> write(2)).isInstanceOf(RdmaException.class).hasMessageContaining("interrupted");
            return Thread.interrupted();
        });
        assertThat(ConnectionRig.await(second)).isTrue();
        assertThat(sends.submit()).isOne();
        Outcomes.awaitSuccess(rig.nearCompletions, 1);
    }

    @Test
    void aSlowSubmitIsWaitedFor() throws Exception {
        write(1);
        FutureTask<Boolean> second = new FutureTask<>(() -> write(2) && sends.submit() == 1);
        GateProbe.asNativePost(sends, () -> {
            new Thread(second).start();
            assertThatThrownBy(() -> second.get(2500, TimeUnit.MILLISECONDS)).isInstanceOf(TimeoutException.class);
        });
        sends.submit();
        assertThat(ConnectionRig.await(second)).isTrue();
        Outcomes.awaitSuccess(rig.nearCompletions, 2);
    }

    @Test
    void aBatchThatIsNeverSubmittedIsNamed() throws Exception {
        write(1);
        Future<Throwable> second = onThread(Thread::new, () -> catchThrowable(() -> write(2)));
        assertThat(ConnectionRig.await(second))
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContainingAll(Thread.currentThread().getName(), "has not submitted");
    }
}

package io.verbs4j.windows;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.RequestFailure;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Windows commits a stack page by page and has its own guard pages, so the checks for stack are tried there too. */
@Tag("windows")
final class StackTest {
    @Test
    void postsWaitsAndClosesAtEveryDepthNearTheOverflowLoseNothing() throws Exception {
        ChildJvm.Result result = ChildJvm.run(Diver.class);

        assertThat(result.status()).as("%s", result).isZero();
    }

    static final class Diver implements CompletionHandler {
        private final Rig rig = new Rig();
        private final RegisteredBuffer buffer = rig.buffer(16, Access.REMOTE_WRITE);
        private final RemoteBuffer target = buffer.remote();
        private int staged;
        private int completed;
        private int overflows;

        public static void main(String[] arguments) throws Exception {
            FutureTask<Void> task = new FutureTask<>(new Diver()::sweep, null);
            new Thread(null, task, "diver", 256 << 10).start();
            task.get();
        }

        private void sweep() {
            atEachDepth(() -> staged += rig.near.sends().write(0, buffer, 0, 8, target, 8) ? 1 : 0, () -> {
                rig.near.sends().submit();
                poll(Duration.ofMillis(1));
            });
            rig.near.sends().submit();
            while (completed < staged) {
                assertThat(poll(TestDevice.PATIENCE)).isPositive();
            }
            assertThat(completed).isEqualTo(staged);
            atEachDepth(
                    () -> rig.device.newCompletionQueue(4).close(),
                    () -> rig.buffer(8).close());
            atEachDepth(rig::close, () -> {});
            assertThat(overflows).isPositive();
            assertThat(TestBackEnd.CURRENT.hook("References")).isZero();
        }

        private int poll(Duration timeout) {
            try {
                return rig.nearCompletions.poll(this, 64, timeout);
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }

        /** Overflows the stack, and tries the steps in each frame on the way back, until they succeed. */
        @SuppressWarnings("InfiniteRecursion")
        private void atEachDepth(Runnable first, Runnable second) {
            try {
                atEachDepth(first, second);
            } catch (StackOverflowError e) {
                overflows++;
                first.run();
                second.run();
            }
        }

        @Override
        public void onSuccess(Completion completion) {
            completed++;
        }

        @Override
        public void onFailure(Completion completion, RequestFailure failure) {
            throw new AssertionError(failure.toString());
        }
    }
}

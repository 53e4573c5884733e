package io.verbs4j.internal.ibverbs;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.DatagramService;
import io.verbs4j.Device;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.TestDevice;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A lookup of a listener on the software device that never answers still ends. */
final class UnansweredLookupTest {
    private final Device device = Rdma.open("soft0");
    private final QueuePair client = device.newProtectionDomain()
            .queuePair(device.newCompletionQueue(128))
            .type(QueuePairType.UD)
            .queueKey(DatagramService.QUEUE_KEY)
            .build();
    private final CmEventChannel silent = new CmEventChannel(IbvProvider.SOFTWARE, "a silent listener");
    private final long listener =
            silent.listen(Constants.RDMA_PS_UDP, new InetSocketAddress(TestDevice.address(device), 0), 8, "soft0");
    private final InetSocketAddress address = CmEventChannel.localAddress(listener);

    @AfterEach
    void close() {
        for (CmEventChannel.Event request = silent.peek(); request != null; request = silent.peek()) {
            silent.destroyId(request.id());
        }
        silent.destroyId(listener);
        silent.destroy();
        device.close();
    }

    /** Returns what a lookup throws if something is done to its thread once the request has arrived. */
    private Throwable endedBy(Consumer<Thread> action) throws Exception {
        FutureTask<Throwable> lookup = new FutureTask<>(
                () -> catchThrowable(() -> DatagramService.lookUp(client, address, Duration.ofMinutes(5))));
        Thread thread = new Thread(lookup);
        thread.start();
        Eventually.holds("the request", () -> silent.peek() != null);
        action.accept(thread);
        return lookup.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }

    @Test
    void byItsTimeout() {
        assertThatThrownBy(() -> DatagramService.lookUp(client, address, Duration.ofMillis(50)))
                .isInstanceOfSatisfying(
                        RdmaException.class, e -> assertThat(e.reason()).isEqualTo(Reason.TIMED_OUT));
    }

    @Test
    void byAnInterrupt() throws Exception {
        assertThat(endedBy(Thread::interrupt)).isInstanceOf(InterruptedException.class);
    }

    @Test
    void byTheCloseOfItsDevice() throws Exception {
        assertThat(endedBy(thread -> device.close()))
                .isInstanceOfSatisfying(
                        RdmaException.class, e -> assertThat(e.reason()).isEqualTo(Reason.CLOSED));
    }
}

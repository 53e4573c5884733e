package io.verbs4j.contract;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.CompletionQueue;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.util.Random;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Changing the depth of a shared receive queue that is in use. */
final class SharedQueueResizeTest {
    private final Rig rig = new Rig();
    private final RegisteredBuffer buffer = rig.buffer(8 * 41, Access.LOCAL_WRITE);
    private CompletionQueue completions;
    private SharedReceiveQueue shared;
    private QueuePair sender;
    private int posted;
    private int sent;

    @BeforeEach
    void create() {
        TestDevice.assumeCapability(rig.device, Capability.SHARED_QUEUE_RESIZE);
        completions = rig.device.newCompletionQueue(32);
        shared =
                rig.domain.sharedReceiveQueue(completions).depth(3).maxDepth(40).build();
        sender = rig.domain.queuePair(rig.nearCompletions).build();
        rig.connect(
                sender,
                rig.domain
                        .queuePair(rig.farCompletions)
                        .sharedReceiveQueue(shared)
                        .build());
    }

    @AfterEach
    void close() {
        rig.close();
    }

    /** Posts receives until the queue is full, and returns how many. */
    private int fill() {
        while (shared.receives().receive(posted, buffer, 8L * (posted % 40), 8)) {
            posted++;
        }
        return shared.receives().submit();
    }

    private void consume(int count) throws InterruptedException {
        for (int end = sent + count; sent < end; sent++) {
            buffer.putLong(320, 1000 + sent);
            sender.sends().send(0, buffer, 320, 8);
            sender.sends().submit();
            Outcomes.awaitSuccess(rig.nearCompletions, 1);
            assertThat(Outcomes.awaitSuccess(completions, 1).get(0).token()).isEqualTo(sent);
            assertThat(buffer.getLong(8L * (sent % 40))).isEqualTo(1000 + sent);
        }
    }

    @Test
    void itGrowsAndShrinksAndKeepsItsReceives() throws Exception {
        assertThat(fill()).isEqualTo(3);
        consume(1);
        shared.resize(20);
        assertThat(shared.receives().depth()).isEqualTo(20);
        assertThat(fill()).isEqualTo(18);
        consume(18);
        shared.resize(2);
        assertThat(fill()).isZero();
        consume(2);
        assertThat(fill()).isEqualTo(2);
        consume(2);
    }

    @Test
    void aDepthThatCannotHoldIsRefusedAndChangesNothing() throws Exception {
        shared.setLimit(2);
        assertThatThrownBy(() -> shared.resize(1)).hasMessageContaining("needs a depth of 2");
        fill();
        assertThatThrownBy(() -> shared.resize(2)).hasMessageContaining("needs a depth of 3");
        assertThatThrownBy(() -> shared.resize(41)).hasMessageContaining("maxDepth of 40");
        assertThatThrownBy(() -> shared.resize(33)).hasMessageContaining("could overrun");
        consume(3);
        shared.receives().receive(posted++, buffer, 24, 8);
        assertThatThrownBy(() -> shared.resize(4)).hasMessageContaining("submit");
        assertThat(fill()).isEqualTo(3);
        consume(1);
    }

    @Test
    void theCompletionQueueKeepsRoomForThePresentDepth() {
        QueuePairBuilder needsFour =
                rig.domain.queuePair(completions).sendDepth(2).receiveDepth(2);
        shared.resize(29);
        assertThatThrownBy(needsFour::build).hasMessageContaining("29 reserved");
        shared.resize(28);
        needsFour.build().close();
        shared.close();
        assertThat(needsFour.sendDepth(30).build().isOpen()).isTrue();
    }

    @Test
    void resizesOnAnotherThreadLoseNoReceive() throws Exception {
        AtomicBoolean done = new AtomicBoolean();
        AtomicInteger resizes = new AtomicInteger();
        FutureTask<Void> resizer = new FutureTask<>(() -> {
            for (Random random = new Random(20); !done.get(); Thread.sleep(1)) {
                try {
                    shared.resize(1 + random.nextInt(32));
                    resizes.incrementAndGet();
                } catch (IllegalArgumentException belowOutstanding) {
                    assertThat(belowOutstanding).hasMessageContaining("needs a depth of");
                }
            }
            return null;
        });
        new Thread(resizer).start();
        try {
            while (resizes.get() < TestDevice.repeats(150) && !resizer.isDone()) {
                fill();
                consume(posted - sent);
            }
        } finally {
            done.set(true);
        }
        resizer.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }
}

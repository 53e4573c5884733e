package io.verbs4j.contract;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.MemoryWindow;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Operation;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.Status;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Type 2 windows. The far end owns the memory, and the near end writes to it. */
final class MemoryWindowTest {
    private static final Set<Access> WRITABLE = Set.of(Access.REMOTE_WRITE);

    private final Rig rig = new Rig();
    private final RegisteredBuffer source = rig.random(16);
    private final RegisteredBuffer memory = rig.buffer(64, Access.LOCAL_WRITE, Access.WINDOW_BIND);

    @AfterEach
    void close() {
        rig.close();
    }

    private MemoryWindow newWindow() {
        TestDevice.assumeCapability(rig.device, Capability.MEMORY_WINDOWS);
        return rig.domain.newMemoryWindow();
    }

    private RemoteBuffer bind(MemoryWindow window, long offset) throws InterruptedException {
        assertThat(rig.far.sends().bind(1, window, memory, offset, 16, WRITABLE))
                .isTrue();
        assertThat(Outcomes.awaitSuccess(rig.farCompletions, 1).get(0).operation())
                .isEqualTo(Operation.BIND);
        return window.remote();
    }

    private SendRequest writeTo(RemoteBuffer target) {
        return new SendRequest().write(target, 0).add(source, 0, 16);
    }

    @Test
    void theCapabilitySaysWhetherWindowsCanBeMade() {
        Throwable refusal = catchThrowable(rig.domain::newMemoryWindow);
        if (rig.device.supports(Capability.MEMORY_WINDOWS)) {
            assertThat(refusal).isNull();
        } else {
            assertThat(refusal).isInstanceOf(RdmaException.class).hasMessageContaining("MEMORY_WINDOWS");
        }
    }

    @Test
    void aWindowIsBoundInvalidatedAndBoundAgainUnderANewKey() throws Exception {
        MemoryWindow window = newWindow();
        RemoteBuffer first = bind(window, 8);
        rig.run(writeTo(first));
        rig.far.sends().invalidate(2, window);
        rig.far.sends().submit();
        Outcomes.awaitSuccess(rig.farCompletions, 1);
        RemoteBuffer second = bind(window, 40);
        rig.run(writeTo(second));

        assertThat(List.of(memory.getBytes(8, 16), memory.getBytes(40, 16)))
                .allMatch(bytes -> Arrays.equals(bytes, source.getBytes(0, 16)));
        assertThat(rig.fail(writeTo(first)).status()).isEqualTo(Status.REMOTE_ACCESS_ERROR);
    }

    @Test
    void aSendInvalidatesThePeersWindow() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.REMOTE_INVALIDATION);
        RemoteBuffer granted = bind(newWindow(), 0);
        rig.receive(3, memory, 32, 8);
        rig.run(new SendRequest().send().invalidateRemote(granted.key()));

        Outcomes outcomes = new Outcomes();
        assertThat(rig.farCompletions.poll(outcomes, 1, PATIENCE)).isOne();
        assertThat(outcomes.invalidatedKeys()).containsExactly(granted.key());
        assertThat(rig.fail(writeTo(granted)).status()).isEqualTo(Status.REMOTE_ACCESS_ERROR);
        assertThat(memory.getBytes(0, 16)).containsOnly(0);
    }

    @Test
    void aWindowGrantsOnlyItsOwnRights() throws Exception {
        RemoteBuffer granted = bind(newWindow(), 0);
        RemoteBuffer forged = RemoteBuffer.of(granted.address(), 16, granted.key());

        assertThat(rig.fail(new SendRequest().read(forged, 0).add(memory, 32, 16))
                        .status())
                .isEqualTo(Status.REMOTE_ACCESS_ERROR);
    }

    @Test
    void closingTheRegionClosesItsWindow() throws Exception {
        MemoryWindow window = newWindow();
        RemoteBuffer granted = bind(window, 0);
        memory.close();

        assertThat(window.isOpen()).isFalse();
        assertThat(rig.fail(writeTo(granted)).status()).isEqualTo(Status.REMOTE_ACCESS_ERROR);
    }

    @Test
    void misuseIsRefused() {
        MemoryWindow window = newWindow();
        SendQueue sends = rig.far.sends();

        assertThatThrownBy(() -> sends.bind(0, window, source, 0, 8, WRITABLE)).hasMessageContaining("WINDOW_BIND");
        assertThatThrownBy(() -> sends.bind(0, window, memory, 60, 8, WRITABLE))
                .isInstanceOf(IndexOutOfBoundsException.class);
        assertThatThrownBy(() -> sends.bind(0, window, memory, 0, 8, Set.of(Access.LOCAL_WRITE)))
                .hasMessageContaining("remote rights only");
        assertThatThrownBy(() -> sends.invalidate(0, window)).hasMessageContaining("not bound");
        assertThatThrownBy(window::remote).hasMessageContaining("not bound");
    }

    @Test
    void aRegionIsUnpinnedEvenIfItsWindowFailedToMoveOn() throws Exception {
        MemoryWindow window = newWindow();
        bind(window, 0);
        RegisteredBuffer next = rig.buffer(16, Access.LOCAL_WRITE, Access.WINDOW_BIND);
        rig.far.modify(QueuePairAttributes.of(QueuePairState.ERROR));
        rig.far.sends().bind(2, window, next, 0, 16, WRITABLE);
        long pinned = TestBackEnd.CURRENT.pinnedBytes();

        memory.close();
        assertThat(TestBackEnd.CURRENT.pinnedBytes()).isEqualTo(pinned - 4096);
    }
}

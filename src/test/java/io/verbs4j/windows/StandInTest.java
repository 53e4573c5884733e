package io.verbs4j.windows;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.Pointer;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.cli.Main;
import io.verbs4j.model.Access;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.Status;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The WinVerbs stand-in itself, and loading on Windows. */
@Tag("windows")
@Tag("winverbs")
final class StandInTest {
    @Test
    void aConnectThatTimesOutWithItsPositiveCodeFailsAndLeavesNothing() throws Exception {
        long references = TestBackEnd.WINVERBS.objects();
        try (ConnectionRig rig = new ConnectionRig()) {
            TestBackEnd.WINVERBS.hook("TimeOutNextConnect");
            QueuePair client = rig.newClient();

            RdmaException failure = ConnectionRig.failureOf(rig.startConnect(client));
            assertThat(failure.reason()).isEqualTo(Reason.TIMED_OUT);
            assertThat(failure).hasMessageContaining("0x00000102");
            rig.exchange(rig.connect(client, rig.newServer()));
        }
        assertThat(TestBackEnd.WINVERBS.objects()).isEqualTo(references);
    }

    @Test
    void withoutTheLibraryTheMessageSaysWhatIsNeeded() throws Exception {
        ChildJvm.Result result = ChildJvm.run(List.of("-Djna.library.path=nowhere"), Map.of(), Main.class, "devices");

        assertThat(Cli.failure(result, 1)).contains("winverbs.dll", "ConnectX-3", "no NetworkDirect 2 provider");
    }

    @Test
    void nothingFromLinuxIsLoaded() throws Exception {
        ChildJvm.Result result = ChildJvm.run(List.of("-verbose:class"), Map.of(), Main.class, "selftest");

        assertThat(result.status()).isZero();
        assertThat(result.out())
                .contains("winverbs0 passed", "os.WindowsPages")
                .doesNotContain("os.Libc ", "os.LinuxPages ", "os.DescriptorWait ");
    }

    /** If the stand-in let this pass, no test here could find a call of an unsafe method. */
    @Test
    void theStandInEndsAProcessThatCallsAnUnsafeMethod() throws Exception {
        ChildJvm.Result result = ChildJvm.run(Peeker.class);

        assertThat(result.status()).isEqualTo(70);
        assertThat(result.err()).contains("violation: Peek");
    }

    @Test
    void theStandInRejectsAKeyInTheWrongByteOrder() throws Exception {
        try (Rig rig = new Rig()) {
            RegisteredBuffer buffer = rig.buffer(16, Access.REMOTE_WRITE);
            RemoteBuffer swapped = RemoteBuffer.of(
                    buffer.address(), 16, Integer.reverseBytes(buffer.remote().key()));

            assertThat(rig.fail(new SendRequest().write(swapped, 8).add(buffer, 0, 8))
                            .status())
                    .isEqualTo(Status.REMOTE_ACCESS_ERROR);
        }
    }

    static final class Peeker {
        private static final int PEEK = 6;

        public static void main(String[] arguments) {
            Pointer queue = new Pointer(TestDevice.open().newCompletionQueue(1).unsafeHandle());
            com.sun.jna.Function.getFunction(queue.getPointer(0).getPointer(8L * PEEK))
                    .invokeInt(new Object[] {queue, new long[1]});
        }
    }
}

package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.support.Guest;
import io.verbs4j.support.Rig;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Starting a program while regions are registered and traffic flows. */
@Tag("linux")
final class ChildProcessTest {
    @Test
    void dataStaysRightAndTheChildInheritsNoDevice() throws Exception {
        try (Rig rig = new Rig()) {
            RegisteredBuffer buffer = rig.buffer(8192, Access.REMOTE_WRITE);
            FutureTask<String> children = new FutureTask<>(() -> Guest.run("true")
                    + Guest.run("true")
                    + Guest.run("sh", "-c", "ls -l /proc/$$/fd; cat /proc/$$/maps"));
            new Thread(children).start();
            for (long value = 1; !children.isDone() || value < 10; value++) {
                buffer.putLong(0, value);
                rig.run(new SendRequest().write(buffer.remote(), 4096).add(buffer, 0, 8));
                assertThat(buffer.getLong(4096)).isEqualTo(value);
            }

            assertThat(children.get())
                    .contains("[stack]")
                    .doesNotContain("infiniband", "softverbs", "eventfd", "socket:");
        }
    }
}

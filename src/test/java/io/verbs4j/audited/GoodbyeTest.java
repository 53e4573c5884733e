package io.verbs4j.audited;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.ExitingProgram;
import io.verbs4j.support.Rig;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The release at exit beside the application's own hooks. */
final class GoodbyeTest {
    private static final int HOOKS = 4;

    @ParameterizedTest
    @ValueSource(strings = {"exit", "return"})
    void theApplicationsHooksFinishFirst(String ending) throws Exception {
        ChildJvm.Result result =
                ChildJvm.run(List.of("-Dverbs4j.exitGrace=60000"), Map.of(), Polite.class, ending, "300");
        assertThat(result.out().lines()).as("%s", result).hasSize(HOOKS).containsOnly("said goodbye");
        assertThat(result.err()).contains("left 1 device open", "released");
    }

    @Test
    void aSlowHookDoesNotHoldUpTheRelease() throws Exception {
        ChildJvm.Result result = ChildJvm.run(List.of("-Dverbs4j.exitGrace=10"), Map.of(), Polite.class, "exit", "-1");
        assertThat(result.out().lines()).as("%s", result).hasSize(HOOKS).containsOnly("too late");
        assertThat(result.err()).contains("released");
    }

    @Test
    void aProgramWithNoHookDoesNotWait() throws Exception {
        // The child's own deadline is far shorter than this grace.
        ChildJvm.Result result =
                ChildJvm.run(List.of("-Dverbs4j.exitGrace=999999999"), Map.of(), ExitingProgram.class, "exit");
        assertThat(result.err()).contains("released");
    }

    /** Has several hooks, since the JVM starts them in no set order. Each is silent at first, and then writes. */
    static final class Polite {
        private Polite() {}

        public static void main(String[] arguments) {
            Rig rig = new Rig();
            RegisteredBuffer buffer = rig.buffer(16, Access.REMOTE_WRITE);
            SendRequest goodbye = new SendRequest().write(buffer.remote(), 8).add(buffer, 0, 8);
            long silence = Long.parseLong(arguments[1]);
            for (int hook = 1; hook <= HOOKS; hook++) {
                long millis = silence * hook / HOOKS;
                Runtime.getRuntime().addShutdownHook(new Thread(new FutureTask<>(() -> {
                    if (silence < 0) {
                        Eventually.holds("the release", () -> !rig.device.isOpen());
                        System.out.println("too late");
                    } else {
                        Thread.sleep(millis);
                        synchronized (rig) {
                            rig.run(goodbye);
                        }
                        System.out.println("said goodbye");
                    }
                    return null;
                })));
            }
            if (arguments[0].equals("exit")) {
                System.exit(0);
            }
        }
    }
}

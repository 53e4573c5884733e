package io.verbs4j.windows;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.cli.Main;
import io.verbs4j.support.ChildJvm;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Windows has no {@code /dev/full}, so a closed stream stands in for a full disk. */
@Tag("windows")
final class LostOutputTest {
    static final class WithoutStdout {
        public static void main(String[] arguments) {
            System.out.close();
            Main.main(arguments);
        }
    }

    @Test
    void lostResultsFailTheCommand() throws Exception {
        ChildJvm.Result result = ChildJvm.run(WithoutStdout.class, "--version");

        assertThat(result.status()).as("%s", result).isOne();
        assertThat(result.err()).contains("cannot write to stdout");
    }
}

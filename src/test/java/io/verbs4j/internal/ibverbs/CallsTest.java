package io.verbs4j.internal.ibverbs;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.internal.os.SharedLibrary;
import org.junit.jupiter.api.Test;

/** The error conventions, on functions of the C library that follow them. */
final class CallsTest {
    private final Calls calls = new Calls(new SharedLibrary("libc.so.6"));

    private void leaveAStaleErrno() {
        assertThatThrownBy(() -> calls.settingErrno("chdir", "a test", "/nowhere/at/all"))
                .hasMessageContaining("ENOENT");
    }

    @Test
    void aCallThatReturnsItsErrorIsNotBlamedOnErrno() {
        leaveAStaleErrno();
        assertThatThrownBy(() -> calls.returningErrno("posix_memalign", "a test", new long[1], 3L, 8L))
                .hasMessageContainingAll("posix_memalign", "EINVAL");
    }

    @Test
    void aFailureThatLeavesErrnoAloneHasNoCause() {
        leaveAStaleErrno();
        assertThatThrownBy(() -> calls.create("getenv", "a test", "VERBS4J_NOT_SET"))
                .hasMessageContaining("it gave no cause");
    }

    @Test
    void aSuccessIgnoresErrno() {
        leaveAStaleErrno();
        assertThatCode(() -> calls.settingErrno("access", "a test", "/", 0)).doesNotThrowAnyException();
    }
}

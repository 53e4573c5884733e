package io.verbs4j.internal.base;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class SizesTest {
    @Test
    void unitsArePowersOf1024HoweverTheyAreSpelled() {
        assertThat(Stream.of("65536", "65536B", "64k", "64KB", " 64 KiB ").map(Sizes::parse))
                .containsOnly(65536L);
        assertThat(Sizes.parse("8388607T")).isEqualTo(8388607L << 40);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "-1", "1.5G", "64X", "8388608T", "9223372036854775808"})
    void anythingElseIsRefusedByName(String text) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Sizes.parse(text))
                .withMessageContaining("'" + text + "'");
    }
}

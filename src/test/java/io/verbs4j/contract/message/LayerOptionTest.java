package io.verbs4j.contract.message;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.support.Cli;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class LayerOptionTest {
    @ParameterizedTest
    @ValueSource(strings = {"pingpong -n 20 -s 64", "bw -n 200 -s 100", "bw -n 10 -s 70000"})
    void everyByteArrivesThroughMessages(String words) throws Exception {
        assertThat(Cli.rows(Cli.run(Cli.quick(words + " --layer messages -e --verify --in-process"))))
                .singleElement()
                .matches(row -> row.get("verified").getAsBoolean())
                .matches(row -> row.get("layer").getAsString().equals("messages"));
    }
}

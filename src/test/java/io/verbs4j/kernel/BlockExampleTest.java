package io.verbs4j.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.support.ChildJvm;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The block example on Soft-RoCE. {@code .ci/rxe} puts the examples on the class path. */
@Tag("kernel")
final class BlockExampleTest {
    @Test
    void servesItsClientsAndEndsWithNothingPinned() throws Exception {
        Class<?> demo = Class.forName("io.verbs4j.examples.blocks.BlockDemo");
        Map<String, String> environment = Map.of(
                "VERBS4J_DEVICE",
                "rxe0",
                "JAVA_TOOL_OPTIONS",
                ChildJvm.command(List.of(), demo).stream()
                        .filter(word -> word.startsWith("-XX:"))
                        .collect(Collectors.joining(" ")));
        ChildJvm.Result result = ChildJvm.run(List.of(), environment, demo, "2", "8");

        assertThat(result.out().lines())
                .as("%s", result)
                .endsWith("the server has 0 clients and 0 buffers in use", "the server ends with 0 bytes pinned")
                .filteredOn(line -> line.endsWith("and 0 stay pinned"))
                .hasSize(2);
    }
}

package io.verbs4j.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.PinnedMemory;
import io.verbs4j.examples.blocks.BlockDemo;
import io.verbs4j.testing.LeakCheck;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import org.junit.jupiter.api.Test;

/** Runs each example on the software device, and checks what it prints. */
final class ExamplesTest {
    private static String run(LeakCheck.Block<Exception> example) throws Exception {
        PrintStream console = System.out;
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        System.setOut(new PrintStream(printed, true, StandardCharsets.UTF_8));
        LeakCheck check = LeakCheck.start().allowCloseByParent();
        try (check) {
            example.run();
        } finally {
            System.setOut(console);
            PinnedMemory.clearBudget();
        }
        return printed.toString(StandardCharsets.UTF_8);
    }

    @Test
    void pingPong() throws Exception {
        assertThat(run(() -> PingPong.main(new String[0]))).contains("reached 1000");
    }

    @Test
    void echo() throws Exception {
        assertThat(run(() -> Echo.main(new String[0]))).contains("echoed 42");
    }

    @Test
    void keyValue() throws Exception {
        assertThat(run(() -> KeyValue.main(new String[0]))).contains("the answer is 42");
    }

    @Test
    void fileTransfer() throws Exception {
        assertThat(run(() -> FileTransfer.main(new String[0]))).contains("10000000 bytes", "the files are equal");
    }

    @Test
    void ring() throws Exception {
        assertThat(run(() -> Ring.main(new String[0]))).contains("add up to 500500");
    }

    @Test
    void leak() throws Exception {
        assertThat(run(() -> Leak.main(new String[0]))).contains("PIN_LIMIT", "16 regions", "Leak.serve");
    }

    @Test
    void netty() throws Exception {
        assertThat(run(() -> NettyMessage.main(new String[0]))).contains("no copy was made");
    }

    @Test
    void arrow() throws Exception {
        assertThat(run(() -> ArrowColumn.main(new String[0]))).contains("add up to 500500");
    }

    @Test
    void blocks() throws Exception {
        assertThat(run(() -> BlockDemo.main(new String[] {"2", "100"})).lines())
                .endsWith("the server has 0 clients and 0 buffers in use", "the server ends with 0 bytes pinned")
                .filteredOn(line -> line.matches("fetched 1\\d{8} bytes, and 0 stay pinned"))
                .hasSize(2);
    }
}

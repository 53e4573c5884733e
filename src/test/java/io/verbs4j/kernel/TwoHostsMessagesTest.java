package io.verbs4j.kernel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.verbs4j.contract.message.Conversation;
import io.verbs4j.support.Cli;
import io.verbs4j.support.MessageRig;
import io.verbs4j.support.OtherHost;
import io.verbs4j.support.OtherHost.Job;
import io.verbs4j.support.OtherHost.Kind;
import io.verbs4j.support.TestDevice;
import java.net.InetSocketAddress;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Messages between two kernels. This runs on host A. */
@Tag("kernel")
@Tag("two-hosts")
final class TwoHostsMessagesTest {
    private static final int PORT = 19_500;

    /** The same conversations as on one host, with the server on host B. */
    @TestFactory
    Stream<DynamicTest> conversations() throws Exception {
        Job server = OtherHost.start(Kind.CONVERSATIONS, String.valueOf(PORT));
        OtherHost.awaitListener(PORT);
        return Stream.concat(
                Stream.of(Conversation.values())
                        .map(conversation -> dynamicTest(conversation.name(), () -> {
                            try (MessageRig rig = new MessageRig()) {
                                conversation.join(rig, new InetSocketAddress(OtherHost.ADDRESS, PORT));
                            }
                        })),
                Stream.of(dynamicTest("host B ends with nothing pinned", server::output)));
    }

    @ParameterizedTest
    @CsvSource({"19501, pingpong -n 30 -s 100", "19502, bw -n 20 -s 300000"})
    void everyByteArrives(int port, String words) throws Exception {
        Job server = OtherHost.start(
                Kind.CLI, words.split(" ", -1)[0] + " --listen -d " + TestDevice.NAME + " --timeout 60 -p " + port);
        OtherHost.awaitListener(port);

        String client = words + " --layer messages -e --verify -p " + port + " " + OtherHost.ADDRESS;
        assertThat(Cli.rows(Cli.run(Cli.quick(client))))
                .singleElement()
                .matches(row -> row.get("verified").getAsBoolean());
        server.output();
    }
}

package io.verbs4j.kernel;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.AddressHandle;
import io.verbs4j.Completion;
import io.verbs4j.DatagramService;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Guest;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Readings;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The UDP port space against Debian's {@code udaddy}, which sends its queue pair's number as immediate data. */
@Tag("kernel")
final class UdaddyTest {
    private static final int SIZE = 100;

    /** The one port that it uses. */
    private static final int PORT = 7174;

    private final Rig rig = new Rig();
    private final RegisteredBuffer buffer = rig.buffer(2 * SIZE, Access.LOCAL_WRITE);
    private final QueuePair pair = rig.domain
            .queuePair(rig.farCompletions)
            .type(QueuePairType.UD)
            .queueKey(DatagramService.QUEUE_KEY)
            .build();
    private final InetAddress own = TestDevice.address(rig.device);

    @BeforeEach
    void postReceive() {
        pair.receives().receive(0, buffer, 0, SIZE);
        pair.receives().submit();
    }

    @AfterEach
    void close() {
        rig.close();
    }

    private ChildJvm start(String role) throws Exception {
        return Guest.start("udaddy", role, own.getHostAddress(), "-C", "1", "-S", "" + SIZE);
    }

    private void send(AddressHandle to) {
        pair.sends()
                .stage(
                        1,
                        new SendRequest()
                                .send()
                                .add(buffer, SIZE, SIZE)
                                .immediate(pair.number())
                                .to(to));
        pair.sends().submit();
    }

    @Test
    void itFindsOurQueuePair() throws Exception {
        DatagramService.publish(pair, new InetSocketAddress(own, PORT));
        try (ChildJvm client = start("-s")) {
            send(Readings.await(rig.farCompletions, 1, Completion::newReplyHandle)
                    .get(0));
            Outcomes.awaitSuccess(rig.farCompletions, 1);
            assertThat(client.finish().out()).contains("data transfers complete", "return status 0");
        }
    }

    @Test
    void weFindItsQueuePair() throws Exception {
        try (ChildJvm server = start("-b")) {
            Eventually.holds(
                    "a listener",
                    () -> Guest.run("rdma", "resource", "show", "cm_id")
                            .lines()
                            .anyMatch(line -> line.contains(":" + PORT) && line.contains("LISTEN")));
            send(DatagramService.lookUp(pair, new InetSocketAddress(own, PORT), PATIENCE));
            assertThat(Outcomes.awaitSuccess(rig.farCompletions, 2)).allMatch(outcome -> outcome.length() == SIZE);
            assertThat(server.finish().out()).contains("data transfers complete", "return status 0");
        }
    }
}

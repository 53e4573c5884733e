package io.verbs4j.soft;

import static io.verbs4j.support.ConnectionRig.await;
import static io.verbs4j.support.MessageRig.next;
import static io.verbs4j.support.MessageRig.random;
import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.PinnedMemory;
import io.verbs4j.message.Message;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.message.MessageOptions;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.MessageRig;
import io.verbs4j.support.MessageRig.Ends;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** What needs many connections, a second process or a compiled hot path, and so runs on the software device alone. */
@Timeout(300)
final class MessageCrowdTest {
    private static final int SURVIVORS = 900;
    private static final int VICTIMS = 100;

    /** Connects by address alone, and stops in the middle of a message on each connection. */
    public static final class Victims {
        private Victims() {}

        public static void main(String[] arguments) throws Exception {
            InetSocketAddress address = new InetSocketAddress(arguments[0], Integer.parseInt(arguments[1]));
            byte[] endless = new byte[8 << 20];
            for (int count = Integer.parseInt(arguments[2]); count > 0; count--) {
                MessageChannel channel = MessageChannel.connect(
                        address,
                        MessageOptions.defaults().withHandshakeTimeout(PATIENCE).withPoolBytes(1 << 20));
                channel.send(new byte[0]);
                var unused = channel.sendAsync(endless);
            }
            System.out.println("in mid-message");
            Thread.sleep(Duration.ofMinutes(2).toMillis());
        }
    }

    private static ChildJvm victims(MessageRig rig, int count) throws IOException {
        InetSocketAddress address = rig.server.localAddress();
        return new ChildJvm(
                List.of("-Dverbs4j.device=soft0", "-Xmx64m"),
                Map.of(),
                Victims.class,
                address.getHostString(),
                String.valueOf(address.getPort()),
                String.valueOf(count));
    }

    /** Virtual threads where the JVM has them. */
    private static ExecutorService threads() throws ReflectiveOperationException {
        return Runtime.version().feature() < 21
                ? Executors.newCachedThreadPool()
                : (ExecutorService) Executors.class
                        .getMethod("newVirtualThreadPerTaskExecutor")
                        .invoke(null);
    }

    @Test
    void aHundredOfAThousandClientsAreKilledAndTheRestCarryOn() throws Exception {
        ExecutorService threads = threads();
        CountDownLatch connected = new CountDownLatch(SURVIVORS);
        CountDownLatch killed = new CountDownLatch(1);
        try (MessageRig rig = new MessageRig(options -> options.withPoolBytes(8 << 20));
                ChildJvm child = victims(rig, VICTIMS)) {
            MessageOptions patient = rig.options.withHandshakeTimeout(Duration.ofMinutes(2));
            List<Future<?>> clients = new ArrayList<>();
            for (int number = 0; number < SURVIVORS; number++) {
                byte[] bytes = random(1 + number, number);
                clients.add(threads.submit(() -> {
                    try (MessageChannel channel = MessageChannel.connect(rig.server.localAddress(), patient)) {
                        channel.send(bytes);
                        assertThat(channel.receive()).extracting(Message::bytes).isEqualTo(bytes);
                        connected.countDown();
                        killed.await();
                        channel.send(bytes);
                        assertThat(channel.receive()).extracting(Message::bytes).isEqualTo(bytes);
                    }
                    return null;
                }));
            }
            List<Future<Boolean>> served = new ArrayList<>();
            while (served.size() < SURVIVORS + VICTIMS) {
                MessageChannel channel = rig.server.accept(PATIENCE);
                served.add(threads.submit(() -> echo(channel, killed)));
            }
            child.awaitLine("in mid-message");
            connected.await();
            assertThat(rig.pinned()).isLessThanOrEqualTo((2 * SURVIVORS + VICTIMS) * (72L << 10) + (8 << 20));
            child.process().destroyForcibly().waitFor();
            killed.countDown();

            for (Future<?> client : clients) {
                await(client);
            }
            int broken = 0;
            for (Future<Boolean> each : served) {
                broken += await(each) ? 0 : 1;
            }
            assertThat(broken).isEqualTo(VICTIMS);
        } finally {
            threads.shutdownNow();
        }
    }

    /** Says whether the client ended in good order. A victim's long message is read only after its death. */
    private static boolean echo(MessageChannel channel, CountDownLatch killed) throws Exception {
        try (channel) {
            for (Message request; (request = channel.receive()) != null; ) {
                if (request.length() == 0) {
                    killed.await();
                } else {
                    channel.send(request.bytes());
                }
            }
            return true;
        } catch (SocketException e) {
            return false;
        }
    }

    @Test
    void aFrozenProcessTimesOut() throws Exception {
        try (MessageRig rig = new MessageRig(options -> options.withPeerTimeout(Duration.ofSeconds(2)));
                ChildJvm child = victims(rig, 1);
                MessageChannel served = rig.server.accept(PATIENCE)) {
            child.awaitLine("in mid-message");
            assertThat(new ProcessBuilder(
                                    "sh", "-c", "kill -STOP " + child.process().pid())
                            .start()
                            .waitFor())
                    .isZero();
            assertThat(next(served)).isEmpty();
            assertThatThrownBy(() -> served.receive(PATIENCE)).isInstanceOf(SocketException.class);
        }
    }

    /** The long message makes the server ask its pool for large frames, which may come only after the close. */
    @Test
    void aConnectionThatEndsWhileItGrowsLeavesNothingPinned() throws Exception {
        for (int round = 0; round < 100; round++) {
            try (MessageRig rig = new MessageRig();
                    Ends brief = rig.connect()) {
                brief.client().send(new byte[5000]);
                brief.client().close();
                Eventually.holds("the pools to be trimmed", () -> rig.pinned() == 0);
            }
        }
    }

    @Test
    void pollingMakesNoGarbage() throws Exception {
        var meter = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        try (MessageRig rig = new MessageRig();
                Ends ends = rig.connect()) {
            byte[] bytes = new byte[64];
            Message message = new Message();
            long least = Long.MAX_VALUE;
            for (int round = 0; round < 10; round++) {
                long before = meter.getCurrentThreadAllocatedBytes();
                for (int count = 0; count < 2000; count++) {
                    MessageChannel from = count % 2 == 0 ? ends.client() : ends.server();
                    MessageChannel to = count % 2 == 0 ? ends.server() : ends.client();
                    from.send(bytes);
                    while (to.poll(message) == 0) {
                        Thread.onSpinWait();
                    }
                    message.getBytes(0, bytes, 0, bytes.length);
                }
                least = Math.min(least, meter.getCurrentThreadAllocatedBytes() - before);
            }
            assertThat(least).as("bytes for 2,000 messages").isLessThan(2000);
        }
    }

    @Test
    void aLeakedChannelIsChargedToItsCaller() throws Exception {
        try (MessageRig rig = new MessageRig();
                Ends ends = rig.connect()) {
            assertThat(ends.client().isOpen()).isTrue();
            assertThat(PinnedMemory.report()).contains("MessageRig.connect").doesNotContain("internal.transport");
        }
    }
}

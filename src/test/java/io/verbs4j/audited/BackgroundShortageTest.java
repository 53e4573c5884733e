package io.verbs4j.audited;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.BufferPool;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.message.Message;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.message.MessageOptions;
import io.verbs4j.message.MessageServer;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.Ballast;
import io.verbs4j.support.ChildJvm;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The library's own threads meet a full heap, and finish their work once there is room again. Each case has a JVM of its own,
 * since a failure path needs the most memory when it runs for the first time.
 */
@Tag("linux")
final class BackgroundShortageTest {
    @ParameterizedTest
    @CsvSource({
        "watcher, ready",
        "pool, 4096",
        "receive first, '[0, 1, 2, 3]'",
        "send first, '[0, 1, 2, 3]'",
        "monitor, alive"
    })
    void workOutlivesAFullHeap(String work, String outcome) throws Exception {
        ChildJvm.Result result = ChildJvm.run(
                List.of("-Xmx10m", "-XX:-UseTLAB", "-Dverbs4j.monitor=" + work.equals("monitor")),
                Map.of("SOFTVERBS_PROFILE", "default"),
                Child.class,
                work);
        assertThat(result.status()).as("%s", result).isZero();
        assertThat(result.out().strip()).as("%s", result).isEqualTo(outcome);
    }

    static final class Child {
        private static final int PATIENCE_SECONDS = 20;
        private static final int MESSAGES = 4;

        private Child() {}

        public static void main(String[] arguments) throws Exception {
            Ballast.haltIfAThreadDies();
            // Links the call, which takes heap the first time.
            Thread.sleep(1);
            try (Device device = Rdma.open("soft0")) {
                ProtectionDomain domain = device.newProtectionDomain();
                System.out.println(
                        switch (arguments[0]) {
                            case "watcher" -> watcher(domain);
                            case "pool" -> pool(domain);
                            case "receive first" -> messages(domain, Child::receiveFirst);
                            case "send first" -> messages(domain, Child::sendFirst);
                            default -> monitor();
                        });
            }
        }

        /** Calls back on the watcher's thread, once the result has been run. That takes no heap. */
        private static Runnable onWatcher(ProtectionDomain domain, Runnable callback) throws InterruptedException {
            CompletionQueue completions = domain.device().newCompletionQueue(8);
            QueuePair pair =
                    domain.queuePair(completions).sendDepth(4).receiveDepth(1).build();
            pair.connect(pair.endpoint());
            RegisteredBuffer buffer = domain.allocate(16, Access.REMOTE_WRITE).buffer();
            RemoteBuffer remote = buffer.remote();
            Runnable write = () -> {
                pair.sends().write(0, buffer, 0, 8, remote, 8);
                pair.sends().submit();
            };
            write.run();
            completions.poll(CompletionHandler.throwing(completion -> {}), 1, Duration.ofSeconds(PATIENCE_SECONDS));
            completions.whenReady(callback);
            return write;
        }

        private static String watcher(ProtectionDomain domain) throws Exception {
            CompletableFuture<String> called = new CompletableFuture<>();
            Runnable event = onWatcher(domain, () -> called.complete("ready"));
            Ballast.fill();
            event.run();
            Thread.sleep(300);
            Ballast.drop();
            return await(called);
        }

        private static long pool(ProtectionDomain domain) throws Exception {
            BufferPool pool = domain.bufferPool(1 << 20).build();
            List<RegisteredBuffer> lent = new ArrayList<>();
            while (pool.tryAllocate(4096).map(lent::add).isPresent()) {}
            CompletableFuture<RegisteredBuffer> waiting = pool.allocateAsync(4096);
            // Long enough for the pool's thread to have looked for room several times, before and after.
            Thread.sleep(300);
            Ballast.fill();
            Thread.sleep(500);
            Ballast.drop();
            lent.get(0).close();
            return await(waiting).length();
        }

        private interface Receives {
            /** Sends the messages, and starts a receive for each. */
            void start(MessageChannel sender, MessageChannel receiver, List<CompletableFuture<Message>> receives)
                    throws Exception;
        }

        private static List<Byte> messages(ProtectionDomain domain, Receives underShortage) throws Exception {
            MessageOptions options =
                    MessageOptions.defaults().withDomain(domain).withPeerTimeout(Duration.ofMinutes(5));
            try (MessageServer server =
                            MessageServer.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), options);
                    MessageChannel sender = MessageChannel.connect(server.localAddress(), options);
                    MessageChannel receiver = server.accept()) {
                // The JVM cannot load a class without heap, so one message and a few heartbeat ticks pass in comfort.
                CompletableFuture<Message> first = receiver.receiveAsync();
                sender.send(new byte[1]);
                await(first).close();
                Thread.sleep(500);

                List<CompletableFuture<Message>> receives = new ArrayList<>(MESSAGES);
                underShortage.start(sender, receiver, receives);
                Ballast.drop();
                List<Byte> received = new ArrayList<>();
                for (CompletableFuture<Message> receive : receives) {
                    received.add(await(receive).bytes()[0]);
                }
                return received;
            }
        }

        private static void sendAll(MessageChannel sender) throws IOException {
            for (byte number = 0; number < MESSAGES; number++) {
                sender.send(new byte[] {number});
            }
        }

        /** The watcher is held up, so that it sees the messages only when the heap is full. */
        private static void receiveFirst(
                MessageChannel sender, MessageChannel receiver, List<CompletableFuture<Message>> receives)
                throws Exception {
            while (receives.size() < MESSAGES) {
                receives.add(receiver.receiveAsync());
            }
            AtomicBoolean held = new AtomicBoolean();
            Runnable hold = () -> {
                for (held.set(true); held.get(); ) {
                    LockSupport.parkNanos(1_000_000);
                }
            };
            onWatcher(receiver.domain(), hold).run();
            while (!held.get()) {
                Thread.sleep(1);
            }
            sendAll(sender);
            // The channel comes to rest, and its next heartbeat is further off than the test waits.
            Thread.sleep(500);
            Ballast.fill();
            held.set(false);
            Thread.sleep(300);
        }

        /** The room comes back a few bytes at a time, so that each step of a receive runs short in its turn. */
        private static void sendFirst(
                MessageChannel sender, MessageChannel receiver, List<CompletableFuture<Message>> receives)
                throws IOException {
            sendAll(sender);
            byte[][] crumbs = new byte[64][8];
            Ballast.fill();
            for (int shortages = 0; receives.size() < MESSAGES; ) {
                try {
                    receives.add(receiver.receiveAsync());
                } catch (OutOfMemoryError full) {
                    if (shortages < crumbs.length) {
                        crumbs[shortages++] = null;
                    } else {
                        Ballast.drop();
                    }
                }
            }
        }

        /** The monitor begins its work a second after the open. */
        private static String monitor() throws InterruptedException {
            Ballast.fill();
            Thread.sleep(1500);
            Ballast.drop();
            return Thread.getAllStackTraces().keySet().stream()
                            .anyMatch(thread -> thread.getName().equals("verbs4j-monitor"))
                    ? "alive"
                    : "gone";
        }

        private static <T> T await(CompletableFuture<T> future) throws Exception {
            return future.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
        }
    }
}

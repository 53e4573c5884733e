package io.verbs4j.support;

import static io.verbs4j.support.TestDevice.PATIENCE;

import io.verbs4j.Device;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.message.Message;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.message.MessageOptions;
import io.verbs4j.message.MessageServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.UnaryOperator;

/** A message server on the test device. Its close checks that nothing stayed pinned, before the device takes the rest. */
public final class MessageRig implements AutoCloseable {
    public record Ends(MessageChannel client, MessageChannel server) implements AutoCloseable {
        @Override
        public void close() throws IOException {
            try {
                client.close();
            } finally {
                server.close();
            }
        }
    }

    public final Device device = TestDevice.open();
    public final ProtectionDomain domain = device.newProtectionDomain();
    public final MessageOptions options =
            MessageOptions.defaults().withDomain(domain).withHandshakeTimeout(PATIENCE);
    public final MessageServer server;
    public final ExecutorService threads = Executors.newCachedThreadPool();
    private final long pinnedAtStart = PinnedMemory.pinnedBytes();

    public MessageRig() throws IOException {
        this(UnaryOperator.identity());
    }

    public MessageRig(UnaryOperator<MessageOptions> ofServer) throws IOException {
        this(ofServer, 0);
    }

    public MessageRig(UnaryOperator<MessageOptions> ofServer, int port) throws IOException {
        server = MessageServer.bind(new InetSocketAddress(TestDevice.address(device), port), ofServer.apply(options));
    }

    public Ends connect() throws IOException {
        return new Ends(MessageChannel.connect(server.localAddress(), options), server.accept(PATIENCE));
    }

    public long pinned() {
        return PinnedMemory.pinnedBytes() - pinnedAtStart;
    }

    public static byte[] random(int length, long seed) {
        byte[] bytes = new byte[length];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }

    public static byte[] next(MessageChannel channel) throws IOException {
        try (Message message = Objects.requireNonNull(channel.receive(PATIENCE), "the stream has ended")) {
            return message.bytes();
        }
    }

    @Override
    public void close() {
        try {
            server.close();
            Eventually.holds("all to be unpinned", () -> pinned() <= 0);
        } catch (Exception e) {
            throw new AssertionError(e);
        } finally {
            threads.shutdownNow();
            device.close();
        }
    }
}

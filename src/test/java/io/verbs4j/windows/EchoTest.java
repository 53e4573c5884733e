package io.verbs4j.windows;

import static io.verbs4j.support.MessageRig.random;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.message.Message;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.message.MessageServer;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.TestDevice;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The message layer on NetworkDirect, against a server in another process that echoes and then exits. */
@Tag("windows")
@Tag("networkdirect")
final class EchoTest {
    private static final InetAddress HOST = InetAddress.getLoopbackAddress();
    private static final String LISTENING = "Listening on " + HOST.getHostAddress() + ":";

    @TempDir
    Path folder;

    private ChildJvm start(Class<?> server) throws IOException {
        // The server imitates the other kind of provider.
        return new ChildJvm(
                List.of(),
                Map.of("NETWORKDIRECT_AUDIT", folder.resolve("audit").toString(), "NETWORKDIRECT_STAND_IN", "mx"),
                server);
    }

    private void assertEndsWithNothingRegistered(ChildJvm server) throws Exception {
        ChildJvm.Result result = server.finish();
        assertThat(result.status()).as("%s", result).isZero();
        assertThat(Files.readString(folder.resolve("audit"))).contains("\"references\":0,\"locked_pages\":0,");
    }

    private static byte[] random(int size) {
        byte[] bytes = new byte[size];
        new Random(size).nextBytes(bytes);
        return bytes;
    }

    @Test
    void messagesOfEverySizeComeBack() throws Exception {
        try (ChildJvm server = start(MessageEcho.class)) {
            try (MessageChannel channel = MessageChannel.connect(new InetSocketAddress(HOST, Cli.port(server)))) {
                for (int size = 0; size < 1 << 20; size = size * 3 / 2 + 1) {
                    channel.send(random(size));
                    try (Message answer = channel.receive(TestDevice.PATIENCE)) {
                        assertThat(answer.bytes()).isEqualTo(random(size));
                    }
                }
            }
            assertEndsWithNothingRegistered(server);
        }
    }

    static final class MessageEcho {
        public static void main(String[] arguments) throws IOException {
            try (MessageServer server = MessageServer.bind(new InetSocketAddress(HOST, 0))) {
                System.out.println(LISTENING + server.localAddress().getPort());
                try (MessageChannel peer = server.accept()) {
                    for (Message request = peer.receive(); request != null; request = peer.receive()) {
                        peer.send(request.bytes());
                        request.close();
                    }
                }
            }
        }
    }
}

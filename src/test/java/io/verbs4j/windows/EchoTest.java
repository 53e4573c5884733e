package io.verbs4j.windows;

import static io.verbs4j.support.MessageRig.random;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.socket.SocketChannel;
import io.verbs4j.message.Message;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.message.MessageOptions;
import io.verbs4j.message.MessageServer;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.NettyRig;
import io.verbs4j.support.TestDevice;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The message layer and Netty on NetworkDirect, against a server in another process. One server saves a JVM's start. */
@Tag("windows")
@Tag("networkdirect")
@Timeout(300)
@SuppressWarnings("try") // the rig's close may be interrupted
final class EchoTest {
    private static final InetAddress HOST = InetAddress.getLoopbackAddress();
    private static final MessageOptions PATIENT = MessageOptions.defaults().withHandshakeTimeout(TestDevice.PATIENCE);
    private static final String NETTY = "Netty port: ";

    @Test
    void messagesAndANettyStreamComeBackAndTheServerLeavesNothingRegistered(@TempDir Path folder) throws Exception {
        Path audit = folder.resolve("audit");
        // The server imitates the other kind of provider.
        Map<String, String> environment =
                Map.of("NETWORKDIRECT_AUDIT", audit.toString(), "NETWORKDIRECT_STAND_IN", "mx");
        try (ChildJvm server = new ChildJvm(List.of(), environment, Server.class)) {
            try (MessageChannel channel =
                    MessageChannel.connect(new InetSocketAddress(HOST, Cli.port(server)), PATIENT)) {
                echoMessagesOfEverySize(channel);
            }
            echoAStream(Integer.parseInt(server.awaitLine(NETTY).replace(NETTY, "")));
            ChildJvm.Result result = server.finish();
            assertThat(result.status()).as("%s", result).isZero();
        }
        assertThat(Files.readString(audit)).contains("\"references\":0,\"locked_pages\":0,");
    }

    private static void echoAStream(int port) throws Exception {
        byte[] bytes = random(400_000, 1);
        NettyRig.Collector collector = new NettyRig.Collector();
        try (NettyRig rig = new NettyRig(false)) {
            SocketChannel channel = (SocketChannel) rig.client(collector)
                    .connect(new InetSocketAddress(HOST, port))
                    .sync()
                    .channel();
            channel.writeAndFlush(Unpooled.wrappedBuffer(bytes)).sync();
            channel.shutdownOutput().sync();
            collector.assertGets(bytes);
        }
    }

    private static void echoMessagesOfEverySize(MessageChannel channel) throws Exception {
        for (int size = 0; size < 1 << 20; size = size * 3 / 2 + 1) {
            byte[] bytes = random(size, size);
            channel.send(bytes);
            try (Message answer = channel.receive(TestDevice.PATIENCE)) {
                assertThat(answer.bytes()).isEqualTo(bytes);
            }
        }
    }

    /** Echoes one client's messages, and then one client's Netty stream. */
    static final class Server {
        public static void main(String[] arguments) throws Exception {
            try (MessageServer server = MessageServer.bind(new InetSocketAddress(HOST, 0), PATIENT)) {
                System.out.println("Listening on port:" + server.localAddress().getPort());
                try (MessageChannel peer = server.accept()) {
                    for (Message request = peer.receive(); request != null; request = peer.receive()) {
                        peer.send(request.bytes());
                        request.close();
                    }
                }
            }
            CompletableFuture<Channel> accepted = new CompletableFuture<>();
            ChannelInitializer<Channel> echo = new ChannelInitializer<>() {
                @Override
                protected void initChannel(Channel channel) {
                    channel.pipeline().addLast(new NettyRig.Echo());
                    accepted.complete(channel);
                }
            };
            try (NettyRig rig = new NettyRig(false)) {
                Channel listener = rig.server(echo).bind().sync().channel();
                System.out.println(NETTY + ((InetSocketAddress) listener.localAddress()).getPort());
                accepted.get().closeFuture().sync();
            }
        }
    }
}

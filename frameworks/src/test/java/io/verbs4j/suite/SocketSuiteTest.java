package io.verbs4j.suite;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapComboFactory;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapFactory;
import io.netty.testsuite.transport.socket.AbstractSocketReuseFdTest;
import io.netty.testsuite.transport.socket.AbstractSocketShutdownOutputByPeerTest;
import io.netty.testsuite.transport.socket.CompositeBufferGatheringWriteTest;
import io.netty.testsuite.transport.socket.SocketAddressesTest;
import io.netty.testsuite.transport.socket.SocketAutoReadTest;
import io.netty.testsuite.transport.socket.SocketBufReleaseTest;
import io.netty.testsuite.transport.socket.SocketCancelWriteTest;
import io.netty.testsuite.transport.socket.SocketChannelNotYetConnectedTest;
import io.netty.testsuite.transport.socket.SocketCloseForciblyTest;
import io.netty.testsuite.transport.socket.SocketConditionalWritabilityTest;
import io.netty.testsuite.transport.socket.SocketConnectTest;
import io.netty.testsuite.transport.socket.SocketConnectionAttemptTest;
import io.netty.testsuite.transport.socket.SocketDataReadInitialStateTest;
import io.netty.testsuite.transport.socket.SocketEchoTest;
import io.netty.testsuite.transport.socket.SocketExceptionHandlingTest;
import io.netty.testsuite.transport.socket.SocketFileRegionTest;
import io.netty.testsuite.transport.socket.SocketFixedLengthEchoTest;
import io.netty.testsuite.transport.socket.SocketGatheringWriteTest;
import io.netty.testsuite.transport.socket.SocketHalfClosedTest;
import io.netty.testsuite.transport.socket.SocketMultipleConnectTest;
import io.netty.testsuite.transport.socket.SocketObjectEchoTest;
import io.netty.testsuite.transport.socket.SocketReadPendingTest;
import io.netty.testsuite.transport.socket.SocketRstTest;
import io.netty.testsuite.transport.socket.SocketSpdyEchoTest;
import io.netty.testsuite.transport.socket.SocketSslClientRenegotiateTest;
import io.netty.testsuite.transport.socket.SocketSslEchoTest;
import io.netty.testsuite.transport.socket.SocketSslGreetingTest;
import io.netty.testsuite.transport.socket.SocketSslSessionReuseTest;
import io.netty.testsuite.transport.socket.SocketStartTlsTest;
import io.netty.testsuite.transport.socket.SocketStringEchoTest;
import io.netty.testsuite.transport.socket.TrafficShapingHandlerTest;
import io.netty.testsuite.transport.socket.WriteBeforeRegisteredTest;
import io.verbs4j.netty.RdmaSocketChannel;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.Timeout;

/** Netty's own socket tests, on the RDMA channels. docs/netty.md lists those that are left out. */
@Timeout(120)
@SuppressWarnings({"ClassCanBeStatic", "FutureReturnValueIgnored"}) // JUnit's nesting; Netty's chained futures
final class SocketSuiteTest {
    @Nested
    final class CompositeBufferGatheringWrite extends CompositeBufferGatheringWriteTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class Addresses extends SocketAddressesTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }

        @Override
        protected void assertAddress(SocketAddress address) {
            assertThat(((InetSocketAddress) address).getPort()).isPositive();
            assertThat(((InetSocketAddress) address).getAddress().isLoopbackAddress())
                    .isTrue();
        }
    }

    @Nested
    final class AutoRead extends SocketAutoReadTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class BufRelease extends SocketBufReleaseTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class CancelWrite extends SocketCancelWriteTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class ChannelNotYetConnected extends SocketChannelNotYetConnectedTest {
        @Override
        protected List<BootstrapFactory<Bootstrap>> newFactories() {
            return Loops.clients();
        }

        /** Netty's own form has a TCP server built in. */
        @Test
        @Override
        public void readMustBePendingUntilChannelIsActive(TestInfo info) throws Exception {
            CompletableFuture<Integer> greeting = new CompletableFuture<>();
            Channel server = Loops.server()
                    .childHandler(new ChannelInboundHandlerAdapter() {
                        @Override
                        public void channelActive(ChannelHandlerContext context) {
                            context.writeAndFlush(Unpooled.copyInt(42));
                        }
                    })
                    .bind(newSocketAddress())
                    .sync()
                    .channel();
            Channel client = Loops.client()
                    .option(ChannelOption.AUTO_READ, false)
                    .handler(new SimpleChannelInboundHandler<ByteBuf>() {
                        @Override
                        public void handlerAdded(ChannelHandlerContext context) {
                            context.read();
                        }

                        @Override
                        protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
                            greeting.complete(bytes.readInt());
                        }
                    })
                    .connect(server.localAddress())
                    .sync()
                    .channel();
            assertThat(greeting.get(30, TimeUnit.SECONDS)).isEqualTo(42);
            client.close().sync();
            server.close().sync();
        }
    }

    @Nested
    final class CloseForcibly extends SocketCloseForciblyTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class ConditionalWritability extends SocketConditionalWritabilityTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class Connect extends SocketConnectTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class ConnectionAttempt extends SocketConnectionAttemptTest {
        @Override
        protected List<BootstrapFactory<Bootstrap>> newFactories() {
            return Loops.clients();
        }

        @Test
        @Disabled("it dials an outside address; NettyChannelTest has this case")
        @Override
        public void testConnectTimeout(TestInfo info) {}

        @Test
        @Disabled("it dials an outside address; NettyChannelTest has this case")
        @Override
        public void testConnectCancellation(TestInfo info) {}
    }

    @Nested
    final class DataReadInitialState extends SocketDataReadInitialStateTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class Echo extends SocketEchoTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class ExceptionHandling extends SocketExceptionHandlingTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class FileRegion extends SocketFileRegionTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class FixedLengthEcho extends SocketFixedLengthEchoTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class GatheringWrite extends SocketGatheringWriteTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class HalfClosed extends SocketHalfClosedTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class MultipleConnect extends SocketMultipleConnectTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class ObjectEcho extends SocketObjectEchoTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class ReadPending extends SocketReadPendingTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class ReuseFd extends AbstractSocketReuseFdTest {
        @Override
        protected SocketAddress newSocketAddress() {
            return new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        }

        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class Rst extends SocketRstTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class ShutdownOutputByPeer extends AbstractSocketShutdownOutputByPeerTest<RdmaSocketChannel> {
        @Override
        protected List<BootstrapFactory<ServerBootstrap>> newFactories() {
            return Loops.servers();
        }

        @Override
        protected RdmaSocketChannel newSocket() {
            return (RdmaSocketChannel) Loops.client()
                    .handler(new ChannelInboundHandlerAdapter())
                    .register()
                    .syncUninterruptibly()
                    .channel();
        }

        @Override
        protected void connect(RdmaSocketChannel peer, SocketAddress address) {
            peer.connect(address).syncUninterruptibly();
        }

        @Override
        protected void write(RdmaSocketChannel peer, int data) {
            peer.writeAndFlush(Unpooled.buffer().writeByte(data)).syncUninterruptibly();
        }

        @Override
        protected void shutdownOutput(RdmaSocketChannel peer) {
            peer.shutdownOutput().syncUninterruptibly();
        }

        @Override
        protected void close(RdmaSocketChannel peer) {
            peer.close().syncUninterruptibly();
        }
    }

    @Nested
    @Tag("full")
    final class SpdyEcho extends SocketSpdyEchoTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    @Tag("full")
    final class SslClientRenegotiate extends SocketSslClientRenegotiateTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    @Tag("full")
    final class SslEcho extends SocketSslEchoTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class SslGreeting extends SocketSslGreetingTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    @Tag("full")
    final class SslSessionReuse extends SocketSslSessionReuseTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class StartTls extends SocketStartTlsTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class StringEcho extends SocketStringEchoTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    @Tag("full")
    final class TrafficShapingHandler extends TrafficShapingHandlerTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return Loops.pairs();
        }
    }

    @Nested
    final class WriteBeforeRegistered extends WriteBeforeRegisteredTest {
        @Override
        protected List<BootstrapFactory<Bootstrap>> newFactories() {
            return Loops.clients();
        }
    }
}

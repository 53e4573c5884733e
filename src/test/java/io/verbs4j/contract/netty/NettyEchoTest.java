package io.verbs4j.contract.netty;

import io.netty.buffer.Unpooled;
import io.netty.channel.socket.SocketChannel;
import io.verbs4j.support.MessageRig;
import io.verbs4j.support.NettyRig;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(300)
@SuppressWarnings("try") // the rig's close may be interrupted
final class NettyEchoTest {
    @ParameterizedTest(name = "polling: {0}")
    @ValueSource(booleans = {false, true})
    void aStreamComesBackWholeAndEndsInGoodOrder(boolean polling) throws Exception {
        byte[] bytes = MessageRig.random(400_000, 1);
        NettyRig.Collector collector = new NettyRig.Collector();
        try (NettyRig rig = new NettyRig(polling)) {
            SocketChannel channel = rig.connect(collector, new NettyRig.Echo());
            channel.writeAndFlush(Unpooled.wrappedBuffer(bytes)).sync();
            channel.shutdownOutput().sync();
            collector.assertGets(bytes);
        }
    }
}

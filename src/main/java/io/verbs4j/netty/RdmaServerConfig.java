package io.verbs4j.netty;

import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.MessageSizeEstimator;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.socket.ServerSocketChannelConfig;
import java.util.Map;

/** The options of a {@link RdmaServerSocketChannel}. */
final class RdmaServerConfig extends RdmaConfig implements ServerSocketChannelConfig {
    private final Runnable onAutoReadCleared;

    RdmaServerConfig(Channel channel, Runnable onAutoReadCleared) {
        super(
                channel,
                Map.of(
                        ChannelOption.SO_REUSEADDR,
                        true,
                        ChannelOption.SO_RCVBUF,
                        BUFFER_BYTES,
                        ChannelOption.SO_BACKLOG,
                        1024));
        this.onAutoReadCleared = onAutoReadCleared;
    }

    @Override
    protected void autoReadCleared() {
        onAutoReadCleared.run();
    }

    @Override
    public boolean isReuseAddress() {
        return value(ChannelOption.SO_REUSEADDR);
    }

    @Override
    public RdmaServerConfig setReuseAddress(boolean value) {
        setOption(ChannelOption.SO_REUSEADDR, value);
        return this;
    }

    @Override
    public int getReceiveBufferSize() {
        return value(ChannelOption.SO_RCVBUF);
    }

    @Override
    public RdmaServerConfig setReceiveBufferSize(int value) {
        setOption(ChannelOption.SO_RCVBUF, value);
        return this;
    }

    @Override
    public int getBacklog() {
        return value(ChannelOption.SO_BACKLOG);
    }

    @Override
    public RdmaServerConfig setBacklog(int value) {
        setOption(ChannelOption.SO_BACKLOG, value);
        return this;
    }

    @Override
    public RdmaServerConfig setPerformancePreferences(int connectionTime, int latency, int bandwidth) {
        return this;
    }

    @Override
    public RdmaServerConfig setConnectTimeoutMillis(int value) {
        super.setConnectTimeoutMillis(value);
        return this;
    }

    @Override
    @Deprecated
    public RdmaServerConfig setMaxMessagesPerRead(int value) {
        super.setMaxMessagesPerRead(value);
        return this;
    }

    @Override
    public RdmaServerConfig setWriteSpinCount(int value) {
        super.setWriteSpinCount(value);
        return this;
    }

    @Override
    public RdmaServerConfig setAllocator(ByteBufAllocator value) {
        super.setAllocator(value);
        return this;
    }

    @Override
    public RdmaServerConfig setRecvByteBufAllocator(RecvByteBufAllocator value) {
        super.setRecvByteBufAllocator(value);
        return this;
    }

    @Override
    public RdmaServerConfig setAutoRead(boolean value) {
        super.setAutoRead(value);
        return this;
    }

    @Override
    public RdmaServerConfig setMessageSizeEstimator(MessageSizeEstimator value) {
        super.setMessageSizeEstimator(value);
        return this;
    }

    @Override
    public RdmaServerConfig setWriteBufferWaterMark(WriteBufferWaterMark value) {
        super.setWriteBufferWaterMark(value);
        return this;
    }

    @Override
    public RdmaServerConfig setWriteBufferHighWaterMark(int value) {
        super.setWriteBufferHighWaterMark(value);
        return this;
    }

    @Override
    public RdmaServerConfig setWriteBufferLowWaterMark(int value) {
        super.setWriteBufferLowWaterMark(value);
        return this;
    }
}

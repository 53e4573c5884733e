package io.verbs4j.netty;

import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.MessageSizeEstimator;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.socket.SocketChannelConfig;
import java.util.Map;

/** The options of a {@link RdmaSocketChannel}. */
final class RdmaSocketConfig extends RdmaConfig implements SocketChannelConfig {
    private static final int SEND_BUFFER_BYTES = 1 << 20;

    private final Runnable onAutoReadCleared;
    private final RecvByteBufAllocator defaultReceiveAllocator = getRecvByteBufAllocator();

    RdmaSocketConfig(Channel channel, Runnable onAutoReadCleared) {
        super(
                channel,
                Map.of(
                        ChannelOption.SO_REUSEADDR,
                        false,
                        ChannelOption.SO_RCVBUF,
                        BUFFER_BYTES,
                        ChannelOption.SO_SNDBUF,
                        SEND_BUFFER_BYTES,
                        ChannelOption.TCP_NODELAY,
                        true,
                        ChannelOption.SO_KEEPALIVE,
                        true,
                        ChannelOption.SO_LINGER,
                        -1,
                        ChannelOption.IP_TOS,
                        0,
                        ChannelOption.ALLOW_HALF_CLOSURE,
                        false));
        this.onAutoReadCleared = onAutoReadCleared;
    }

    /** Says whether frames may be passed on as they are. An application that says how to allocate for reads gets just that. */
    boolean allowsLoans() {
        return defaultReceiveAllocator.equals(getRecvByteBufAllocator());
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
    public RdmaSocketConfig setReuseAddress(boolean value) {
        setOption(ChannelOption.SO_REUSEADDR, value);
        return this;
    }

    @Override
    public int getReceiveBufferSize() {
        return value(ChannelOption.SO_RCVBUF);
    }

    @Override
    public RdmaSocketConfig setReceiveBufferSize(int value) {
        setOption(ChannelOption.SO_RCVBUF, value);
        return this;
    }

    @Override
    public int getSendBufferSize() {
        return value(ChannelOption.SO_SNDBUF);
    }

    @Override
    public RdmaSocketConfig setSendBufferSize(int value) {
        setOption(ChannelOption.SO_SNDBUF, value);
        return this;
    }

    @Override
    public boolean isTcpNoDelay() {
        return value(ChannelOption.TCP_NODELAY);
    }

    @Override
    public RdmaSocketConfig setTcpNoDelay(boolean value) {
        setOption(ChannelOption.TCP_NODELAY, value);
        return this;
    }

    @Override
    public boolean isKeepAlive() {
        return value(ChannelOption.SO_KEEPALIVE);
    }

    @Override
    public RdmaSocketConfig setKeepAlive(boolean value) {
        setOption(ChannelOption.SO_KEEPALIVE, value);
        return this;
    }

    @Override
    public int getSoLinger() {
        return value(ChannelOption.SO_LINGER);
    }

    @Override
    public RdmaSocketConfig setSoLinger(int value) {
        setOption(ChannelOption.SO_LINGER, value);
        return this;
    }

    @Override
    public int getTrafficClass() {
        return value(ChannelOption.IP_TOS);
    }

    @Override
    public RdmaSocketConfig setTrafficClass(int value) {
        setOption(ChannelOption.IP_TOS, value);
        return this;
    }

    @Override
    public boolean isAllowHalfClosure() {
        return value(ChannelOption.ALLOW_HALF_CLOSURE);
    }

    @Override
    public RdmaSocketConfig setAllowHalfClosure(boolean value) {
        setOption(ChannelOption.ALLOW_HALF_CLOSURE, value);
        return this;
    }

    @Override
    public RdmaSocketConfig setPerformancePreferences(int connectionTime, int latency, int bandwidth) {
        return this;
    }

    @Override
    public RdmaSocketConfig setConnectTimeoutMillis(int value) {
        super.setConnectTimeoutMillis(value);
        return this;
    }

    @Override
    @Deprecated
    public RdmaSocketConfig setMaxMessagesPerRead(int value) {
        super.setMaxMessagesPerRead(value);
        return this;
    }

    @Override
    public RdmaSocketConfig setWriteSpinCount(int value) {
        super.setWriteSpinCount(value);
        return this;
    }

    @Override
    public RdmaSocketConfig setAllocator(ByteBufAllocator value) {
        super.setAllocator(value);
        return this;
    }

    @Override
    public RdmaSocketConfig setRecvByteBufAllocator(RecvByteBufAllocator value) {
        super.setRecvByteBufAllocator(value);
        return this;
    }

    @Override
    public RdmaSocketConfig setAutoRead(boolean value) {
        super.setAutoRead(value);
        return this;
    }

    @Override
    public RdmaSocketConfig setMessageSizeEstimator(MessageSizeEstimator value) {
        super.setMessageSizeEstimator(value);
        return this;
    }

    @Override
    public RdmaSocketConfig setWriteBufferWaterMark(WriteBufferWaterMark value) {
        super.setWriteBufferWaterMark(value);
        return this;
    }

    @Override
    public RdmaSocketConfig setAutoClose(boolean value) {
        super.setAutoClose(value);
        return this;
    }
}

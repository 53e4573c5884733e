package io.verbs4j.cli.measure;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A loop through a layer above the verbs, which makes a connection of its own. One thread makes, runs and closes it. */
public interface LayerLoop extends Loop, AutoCloseable {
    /** Returns a loop that listens at a free port of an address, if there is one, or null for the verbs themselves. */
    static @Nullable LayerLoop of(Layer layer, TestEnd end, @Nullable InetAddress listenAt, Duration timeout) {
        return switch (layer) {
            case VERBS -> null;
            case MESSAGES -> new MessageLoop(end, listenAt, timeout);
            case NETTY -> new NettyLoop(end, listenAt, timeout);
        };
    }

    @Nullable
    InetSocketAddress address();

    /** Connects to the partner's address, or else accepts. */
    void connect(@Nullable InetSocketAddress partner);

    @Override
    void close();
}

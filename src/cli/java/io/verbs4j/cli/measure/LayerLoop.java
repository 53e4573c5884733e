package io.verbs4j.cli.measure;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A loop through a layer above the verbs, which makes a connection of its own. One thread makes, runs and closes it. */
public interface LayerLoop extends Loop, AutoCloseable {
    /** Returns the loop of a layer other than the verbs. Given an address, it listens at a free port there. */
    static LayerLoop of(Layer layer, TestEnd end, @Nullable InetAddress listenAt, Duration timeout) {
        return switch (layer) {
            case VERBS -> throw new IllegalArgumentException("the verbs need no connection of their own");
            case MESSAGES -> new MessageLoop(end, listenAt, timeout);
            case NETTY -> new NettyLoop(end, listenAt, timeout);
        };
    }

    /** Returns where this end listens, or null if it is the one that connects. */
    @Nullable
    InetSocketAddress address();

    /** Connects to the partner's address, or else accepts. */
    void connect(@Nullable InetSocketAddress partner);

    @Override
    void close();
}

package io.verbs4j.internal.spi;

import io.verbs4j.model.QueuePairAttributes;
import java.net.InetSocketAddress;
import java.util.Optional;

/** One end of a connection by address. It is destroyed before its queue pair, in any state. */
public interface NativeConnection extends NativeObject {
    /** Valid once the connection has been reported as requested or established. */
    InetSocketAddress localAddress();

    /** Valid once the connection has been reported as requested or established. */
    InetSocketAddress remoteAddress();

    /**
     * Takes a queue pair from INIT to RTS and answers the request. The outcome comes through {@link EventSink}.
     * Returns the queue pair's attributes if it is in RTS already.
     */
    Optional<QueuePairAttributes> accept(NativeQueuePair queuePair, Handshake handshake);

    void reject(byte[] privateData);

    /** Disconnects, or answers the peer's disconnect. Called at most once, and only when established. */
    void disconnect();

    /**
     * Says, after {@link #destroy}, whether an unfinished handshake has moved the queue pair on from INIT or still could.
     * The core then fails the queue pair. A back end may leave this to {@link NativeQueuePair#query}.
     */
    default boolean spoiledQueuePair() {
        return false;
    }
}

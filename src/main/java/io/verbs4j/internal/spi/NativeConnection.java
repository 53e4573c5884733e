package io.verbs4j.internal.spi;

import java.net.InetSocketAddress;

/** One end of a connection by address. It is destroyed before its queue pair, in any state. */
public interface NativeConnection extends NativeObject {
    /** Valid once the connection has been reported as requested or established. */
    InetSocketAddress localAddress();

    /** Valid once the connection has been reported as requested or established. */
    InetSocketAddress remoteAddress();

    /** Takes a queue pair from INIT to RTS and answers the request. The outcome comes through {@link EventSink}. */
    void accept(NativeQueuePair queuePair, Handshake handshake);

    void reject(byte[] privateData);

    /** Disconnects, or answers the peer's disconnect. Called at most once, and only when established. */
    void disconnect();
}

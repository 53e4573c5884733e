package io.verbs4j.internal.spi;

import io.verbs4j.model.EventType;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.RdmaException;

/**
 * Where a back end reports what happened. Events for objects that the core no longer knows are ignored. A call that
 * ends with an {@link Error} may be repeated.
 */
public interface EventSink {
    /** Reports an event of the device, of a port (else 0), or of the object with a handle (else 0). */
    void event(EventType type, int port, long handle);

    /** Hands a new connection to the core, which destroys it in any case. */
    void requested(NativeListener listener, NativeConnection connection, byte[] privateData);

    /** Reports a finished handshake, with the attributes that the queue pair now has. */
    void established(NativeConnection connection, byte[] privateData, QueuePairAttributes inEffect);

    /** Reports a handshake that the peer's application turned down, or its listener with a {@link Refusals} note. */
    void rejected(NativeConnection connection, byte[] privateData);

    /** Reports a handshake that failed in any other way. */
    void failed(NativeConnection connection, RdmaException cause);

    void disconnected(NativeConnection connection);
}

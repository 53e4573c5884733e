package io.verbs4j;

import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeListener;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A device's listeners and connections, as its event thread finds them. */
final class Connections {
    /** Under the device's lock. */
    final IdentityHashMap<NativeListener, Listener> listeners = new IdentityHashMap<>();

    /** Under the device's lock. */
    final IdentityHashMap<NativeConnection, ConnectionOwner> owners = new IdentityHashMap<>();

    /** The connections whose handshake is under way, or has been abandoned and must be undone. Needs no lock. */
    final Set<Connection> handshakes = ConcurrentHashMap.newKeySet();

    /**
     * Ends the handshakes that are overdue or abandoned, and returns the milliseconds until the next is due. Under the
     * lock.
     */
    int advance() {
        int soonest = Integer.MAX_VALUE;
        if (!handshakes.isEmpty()) {
            for (Connection connection : handshakes) {
                soonest = Math.min(soonest, connection.checkDeadline());
            }
        }
        return soonest;
    }

    /** Tells the callers of overdue handshakes, without the lock. {@link #advance} undoes those handshakes later. */
    void failOverdue() {
        handshakes.forEach(Connection::failIfOverdue);
    }
}

package io.verbs4j.internal.spi;

import io.verbs4j.model.RdmaException;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;

/** One back end. Thread-safe. Its native libraries are loaded on first use. */
public interface Provider {
    /** Returns the devices present now, or throws an exception that says what is missing. */
    List<String> deviceNames();

    NativeDevice open(String name);

    static RdmaException noRoute(InetAddress peer) {
        return new RdmaException(
                RdmaException.Reason.UNREACHABLE,
                "the route to " + peer.getHostAddress() + " leads through no RDMA device");
    }

    /** Returns the name of the device that has one of this host's addresses, if one does. */
    Optional<String> deviceWith(InetAddress own);

    /** Returns the name of the device that the route to a peer leads through, or throws by the deadline. */
    String deviceTowards(InetAddress peer, long deadline) throws InterruptedException;

    /** Makes the back end drop whatever it still holds of devices that have gone. Never throws. */
    default void forgetRemovedDevices() {}
}

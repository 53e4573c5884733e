package io.verbs4j.cli.run;

import io.verbs4j.Device;
import io.verbs4j.cli.common.DeviceChoice;
import io.verbs4j.cli.measure.ControlAddress;
import java.net.InetAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What each end of a test chooses for itself.
 *
 * @param bind the local address that the user named, if any
 * @param timeout how long the peer may be silent
 * @param cpu the core that the user named, if any
 * @param besideCpu true for a self-started peer, which leaves that core to its parent
 */
public record LocalOptions(
        DeviceChoice device,
        @Nullable String bind,
        Duration timeout,
        @Nullable Integer cpu,
        boolean besideCpu) {

    /** A loopback or wildcard address suits the handshake, but says nothing of where the device can be reached. */
    InetAddress listeningAddress(Device opened) {
        InetAddress named = bind == null ? null : ControlAddress.resolve(bind);
        return named == null || named.isLoopbackAddress() || named.isAnyLocalAddress() ? device.address(opened) : named;
    }
}

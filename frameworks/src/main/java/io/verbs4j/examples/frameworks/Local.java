package io.verbs4j.examples.frameworks;

import io.verbs4j.Device;
import io.verbs4j.Rdma;
import java.net.InetSocketAddress;

/** Where the examples listen. */
final class Local {
    private Local() {}

    /** Returns any free port at the address of the default device. */
    static InetSocketAddress anyPort() {
        try (Device device = Rdma.open()) {
            return new InetSocketAddress(device.port(1).address().orElseThrow(), 0);
        }
    }
}

package io.verbs4j.cli.run;

import io.verbs4j.model.Endpoint;
import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a rank's partner needs to connect to it.
 *
 * @param endpoints one for each queue pair, unless they connect by address
 * @param listener where the rank listens, if it follows and they connect by address
 * @param service where its message or Netty server listens, if it follows in a test of such a layer
 */
record ConnectInfo(
        List<Endpoint> endpoints,
        @Nullable InetSocketAddress listener,
        @Nullable InetSocketAddress service) {

    ConnectInfo {
        endpoints = List.copyOf(endpoints);
    }
}

package io.verbs4j.cli.run;

import io.verbs4j.model.Endpoint;
import io.verbs4j.model.RemoteBuffer;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;

/**
 * What a rank's partner needs to reach it.
 *
 * @param endpoints one for each queue pair, unless they connect by address
 * @param targets one for each queue pair, if the rank's memory is written or read
 * @param listener where the rank listens, if it follows and they connect by address
 */
record ConnectInfo(List<Endpoint> endpoints, List<RemoteBuffer> targets, Optional<InetSocketAddress> listener) {}

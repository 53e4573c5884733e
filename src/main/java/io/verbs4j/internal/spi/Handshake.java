package io.verbs4j.internal.spi;

import io.verbs4j.model.Access;
import io.verbs4j.model.ConnectOptions;
import java.util.Set;

/** One side's terms for a connection. The private data in the options is within the device's limit. */
public record Handshake(
        ConnectOptions options, int port, int initiatorDepth, int responderDepth, Set<Access> access, Tuning tuning) {}

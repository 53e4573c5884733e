package io.verbs4j.internal.spi;

import io.verbs4j.model.Access;
import io.verbs4j.model.ConnectOptions;
import java.util.Set;

/** One side's terms for a connection. The private data in the options is not used: the framed form here is. */
@SuppressWarnings("ArrayRecordComponent") // never compared, and built for one call
public record Handshake(
        ConnectOptions options,
        byte[] privateData,
        int port,
        int initiatorDepth,
        int responderDepth,
        int retryCount,
        int rnrRetryCount,
        int rnrTimer,
        Set<Access> access) {}

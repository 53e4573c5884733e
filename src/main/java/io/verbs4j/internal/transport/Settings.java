package io.verbs4j.internal.transport;

import io.verbs4j.ProtectionDomain;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The limits of one end of a connection, or of a server.
 *
 * @param domain the application's domain, or null to let the address pick a device
 * @param maxMessage the longest message that this end takes
 * @param poolBytes the cap of the pool from which busy connections take larger buffers
 */
public record Settings(
        @Nullable ProtectionDomain domain,
        int maxMessage,
        Duration peerTimeout,
        Duration handshakeTimeout,
        int maxConnections,
        long poolBytes) {
    public static final Settings DEFAULTS =
            new Settings(null, 64 << 20, Duration.ofSeconds(45), Duration.ofSeconds(10), 4096, 512 << 20);

    public Settings {
        check("the message limit in bytes", maxMessage, 1, Hello.LARGEST_MESSAGE);
        check("the peer timeout in milliseconds", millis(peerTimeout), Hello.LEAST_TIMEOUT, Hello.LONGEST_TIMEOUT);
        check("the handshake timeout in milliseconds", millis(handshakeTimeout), 1, Hello.LONGEST_TIMEOUT);
        check("the connection limit", maxConnections, 1, Integer.MAX_VALUE);
        check("the pool's cap in bytes", poolBytes, 1 << 20, Long.MAX_VALUE);
    }

    public Settings withDomain(ProtectionDomain value) {
        return new Settings(value, maxMessage, peerTimeout, handshakeTimeout, maxConnections, poolBytes);
    }

    public Settings withMaxMessage(int value) {
        return new Settings(domain, value, peerTimeout, handshakeTimeout, maxConnections, poolBytes);
    }

    public Settings withPeerTimeout(Duration value) {
        return new Settings(domain, maxMessage, value, handshakeTimeout, maxConnections, poolBytes);
    }

    public Settings withHandshakeTimeout(Duration value) {
        return new Settings(domain, maxMessage, peerTimeout, value, maxConnections, poolBytes);
    }

    public Settings withMaxConnections(int value) {
        return new Settings(domain, maxMessage, peerTimeout, handshakeTimeout, value, poolBytes);
    }

    public Settings withPoolBytes(long value) {
        return new Settings(domain, maxMessage, peerTimeout, handshakeTimeout, maxConnections, value);
    }

    private static long millis(Duration time) {
        return TimeUnit.MILLISECONDS.convert(time);
    }

    private static void check(String what, long value, long least, long most) {
        if (value < least || value > most) {
            throw new IllegalArgumentException(what + " must be from " + least + " to " + most + ", not " + value);
        }
    }
}

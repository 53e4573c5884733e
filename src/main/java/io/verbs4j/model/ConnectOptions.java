package io.verbs4j.model;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How to connect or accept by address. Retries and read depths are settings of the queue pair. Immutable. */
public final class ConnectOptions {
    private static final ConnectOptions DEFAULTS = new ConnectOptions(Duration.ofSeconds(10), new byte[0], null, 0);

    private final Duration timeout;
    private final byte[] privateData;
    private final @Nullable InetSocketAddress source;
    private final int typeOfService;

    private ConnectOptions(
            Duration timeout, byte[] privateData, @Nullable InetSocketAddress source, int typeOfService) {
        this.timeout = timeout;
        this.privateData = privateData;
        this.source = source;
        this.typeOfService = typeOfService;
    }

    /** Returns a timeout of 10 seconds, no private data, any source address and type of service 0. */
    public static ConnectOptions defaults() {
        return DEFAULTS;
    }

    /**
     * Returns how many bytes of private data a connect, an accept or a reject can carry on every device: 56. Most carry
     * more with an accept or a reject; see {@link Limit#ACCEPT_PRIVATE_DATA}.
     */
    public static int maxPrivateData() {
        return 56;
    }

    /** Returns a copy with the time allowed for the whole handshake. */
    public ConnectOptions withTimeout(Duration timeout) {
        if (timeout.isNegative() || timeout.isZero()) {
            throw new IllegalArgumentException("the timeout must be positive, not " + timeout);
        }
        return new ConnectOptions(timeout, privateData, source, typeOfService);
    }

    /**
     * Returns a copy with bytes for the peer. The connect or accept checks them against the device's limit. InfiniBand and
     * RoCE pad them with zeros, so put a length in them if the peer needs one.
     */
    public ConnectOptions withPrivateData(byte[] privateData) {
        Values.inRange("the length of private data", privateData.length, 0, 255);
        return new ConnectOptions(timeout, privateData.clone(), source, typeOfService);
    }

    /** Returns a copy that connects from a local address; port 0 takes any. Accepting ignores it. */
    public ConnectOptions withSource(InetSocketAddress source) {
        if (source.isUnresolved()) {
            throw new IllegalArgumentException("the source address " + source + " is unresolved");
        }
        return new ConnectOptions(timeout, privateData, source, typeOfService);
    }

    /** Returns a copy with an IP type of service, from 0 to 255. Accepting ignores it. */
    public ConnectOptions withTypeOfService(int typeOfService) {
        return new ConnectOptions(
                timeout, privateData, source, Values.inRange("the type of service", typeOfService, 0, 255));
    }

    /** Returns the time allowed. */
    public Duration timeout() {
        return timeout;
    }

    /** Returns the bytes for the peer. */
    public byte[] privateData() {
        return privateData.clone();
    }

    /** Returns the source address, if one is set. */
    public Optional<InetSocketAddress> source() {
        return Optional.ofNullable(source);
    }

    /** Returns the type of service. */
    public int typeOfService() {
        return typeOfService;
    }
}

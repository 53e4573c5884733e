package io.verbs4j.message;

import io.verbs4j.ProtectionDomain;
import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.transport.Settings;
import java.time.Duration;
import java.util.Objects;

/** The limits and timeouts of a {@link MessageChannel}, or of a {@link MessageServer} and its channels. Immutable. */
public final class MessageOptions {
    private static final MessageOptions DEFAULTS = new MessageOptions(Settings.DEFAULTS, 0);

    final Settings settings;
    final long spinNanos;

    private MessageOptions(Settings settings, long spinNanos) {
        this.settings = settings;
        this.spinNanos = spinNanos;
    }

    /** Returns the defaults, which each method here states. */
    public static MessageOptions defaults() {
        return DEFAULTS;
    }

    /** Returns a copy with the longest message that this end takes, up to 1 GiB; 64 MiB by default. The peer is told. */
    public MessageOptions withMaxMessage(int bytes) {
        return new MessageOptions(settings.withMaxMessage(bytes), spinNanos);
    }

    /**
     * Returns a copy with the silence after which a peer counts as dead, from a second to a day; 45 seconds by default. A
     * live peer sends heartbeats by itself. It also bounds a close.
     */
    public MessageOptions withPeerTimeout(Duration timeout) {
        return new MessageOptions(settings.withPeerTimeout(timeout), spinNanos);
    }

    /** Returns a copy with the time that a connect may take, or a server gives each step of one; 10 seconds by default. */
    public MessageOptions withHandshakeTimeout(Duration timeout) {
        return new MessageOptions(settings.withHandshakeTimeout(timeout), spinNanos);
    }

    /** Returns a copy with the most connections of a server, which pin 72 KiB each; 4,096 by default. */
    public MessageOptions withMaxConnections(int count) {
        return new MessageOptions(settings.withMaxConnections(count), spinNanos);
    }

    /**
     * Returns a copy with the most bytes that busy connections pin between them, beyond their own 72 KiB. It is at least
     * 1 MiB, and 512 MiB by default. At the cap they only get slower.
     */
    public MessageOptions withPoolBytes(long bytes) {
        return new MessageOptions(settings.withPoolBytes(bytes), spinNanos);
    }

    /** Returns a copy that uses your domain, and so its device. By default the address picks the device. */
    public MessageOptions withDomain(ProtectionDomain domain) {
        return new MessageOptions(settings.withDomain(Objects.requireNonNull(domain)), spinNanos);
    }

    /** Returns a copy with the time that a blocking call polls before it sleeps; none by default. */
    public MessageOptions withSpin(Duration time) {
        return new MessageOptions(settings, Deadline.nanos(time));
    }
}

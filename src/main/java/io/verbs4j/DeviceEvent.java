package io.verbs4j;

import io.verbs4j.model.EventType;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** An asynchronous event ({@code ibv_async_event}). The object that it names may have been closed since. Immutable. */
public final class DeviceEvent {
    private final EventType type;
    private final Device device;
    private final int port;
    private final @Nullable Resource subject;

    DeviceEvent(EventType type, Device device, int port, @Nullable Resource subject) {
        this.type = type;
        this.device = device;
        this.port = port;
        this.subject = subject;
    }

    /** Returns what happened. */
    public EventType type() {
        return type;
    }

    /** Returns the device. */
    public Device device() {
        return device;
    }

    /** Returns the port, for an event of a port. */
    public OptionalInt port() {
        return port == 0 ? OptionalInt.empty() : OptionalInt.of(port);
    }

    /** Returns the queue pair, for an event of one. */
    public Optional<QueuePair> queuePair() {
        return subject(QueuePair.class);
    }

    /** Returns the completion queue, for an event of one. */
    public Optional<CompletionQueue> completionQueue() {
        return subject(CompletionQueue.class);
    }

    /** Returns the shared receive queue, for an event of one. */
    public Optional<SharedReceiveQueue> sharedReceiveQueue() {
        return subject(SharedReceiveQueue.class);
    }

    private <T> Optional<T> subject(Class<T> kind) {
        return Optional.ofNullable(subject).filter(kind::isInstance).map(kind::cast);
    }

    @Override
    public String toString() {
        return type + " of " + (subject != null ? subject : device + (port == 0 ? "" : " port " + port));
    }
}

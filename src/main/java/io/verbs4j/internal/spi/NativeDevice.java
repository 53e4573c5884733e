package io.verbs4j.internal.spi;

import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.PortCounter;
import io.verbs4j.model.PortInfo;
import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An open device. */
public interface NativeDevice extends NativeObject {
    DeviceInfo query();

    /** Called once, after the first {@link #query}. */
    ProviderTraits traits();

    PortInfo queryPort(int port);

    int queryPartitionKey(int port, int index);

    /** Returns what the system counts for a port. It touches no native object, so it needs no lock. */
    default List<PortCounter> counters(int port) {
        return List.of();
    }

    NativeDomain newDomain();

    NativeCompletionQueue newCompletionQueue(int capacity, int vector);

    /** Called only with {@code COMPLETION_TIMESTAMPS}, as {@link #clock} is. */
    default NativeCompletionQueue newTimestampedQueue(int capacity, int vector) {
        throw new AssertionError("this device has no clock");
    }

    /** Returns the device's time in nanoseconds. */
    default long clock() {
        throw new AssertionError("this device has no clock");
    }

    /**
     * Answers every lookup of an address with the number of a UD queue pair on a port, until the result is destroyed.
     * Called only with {@code DATAGRAMS_BY_ADDRESS}, as {@link #lookUp} is.
     */
    default NativeListener answerLookups(InetSocketAddress address, int port, int queuePairNumber) {
        throw new AssertionError("this device has no UDP port space");
    }

    /** Starts asking for the UD queue pair behind an address, through a port, and returns at once. */
    default NativeLookup lookUp(InetSocketAddress target, int port, int timeoutMillis) {
        throw new AssertionError("this device has no UDP port space");
    }

    /**
     * Makes the network deliver a multicast group to the interface of a GID, until the result is destroyed. Returns null
     * if attaching a queue pair is enough.
     */
    default @Nullable NativeObject joinGroup(GidEntry source, Gid group) {
        return null;
    }

    /** Listens on this device. The back end rejects a request through a device that nobody listens on. */
    NativeListener listen(InetSocketAddress address, int backlog);

    /**
     * Starts connecting a queue pair that is in the INIT state, and returns at once. The back end takes the queue pair
     * to RTS, and reports the outcome through {@link EventSink}. The core keeps the deadline.
     */
    NativeConnection connect(NativeQueuePair queuePair, InetSocketAddress target, Handshake handshake);

    /**
     * Sleeps until there may be events, {@link #wake} is called, or the time is up. One thread calls it, without the
     * device's lock, but never during {@link #destroy}.
     */
    void awaitEvents(int timeoutMillis);

    /** Ends the current or the next {@link #awaitEvents}. */
    void wake();

    /** Copies, acknowledges and reports the events that are ready. The sink may destroy objects, but not the device. */
    void drainEvents(EventSink sink);
}

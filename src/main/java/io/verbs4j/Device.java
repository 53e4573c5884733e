package io.verbs4j;

import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.ledger.Ledger;
import io.verbs4j.internal.spi.NativeDevice;
import io.verbs4j.internal.spi.Provider;
import io.verbs4j.model.Capability;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.Limit;
import io.verbs4j.model.PortCounter;
import io.verbs4j.model.PortInfo;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * An open RDMA device ({@code ibv_context}). It owns everything that is made from it, and closing it closes all of
 * that. Thread-safe.
 *
 * <p>If the device fails or is removed, the library lets go of it: outstanding requests fail with
 * {@link io.verbs4j.model.Status#DEVICE_REMOVED}, and listeners are told. Buffers stay readable until they are closed.
 * Close the device, and open it again when it is back.
 */
public final class Device extends Resource {
    final Connections connections = new Connections();

    private final EventPump events;

    private Device(Provider provider, Context context) {
        super(context, Kind.DEVICE);
        events = new EventPump(this, provider);
    }

    static Device open(Provider provider, String name) {
        Headroom.requireDeepStack();
        NativeDevice opened = provider.open(name);
        Device device;
        try {
            device = new Device(provider, new Context(opened));
        } catch (RuntimeException | Error e) {
            destroy(opened);
            throw e;
        }
        device.orClose(() -> {
            OpenDevices.add(device);
            device.events.start();
        });
        return device;
    }

    /** Returns the device's name. */
    public String name() {
        return context.info.name();
    }

    /** Says whether the device has a capability. */
    public boolean supports(Capability capability) {
        return context.info.supports(capability);
    }

    /** Describes the device and its ports as they are now ({@code ibv_query_device}). */
    public DeviceInfo info() {
        return control(context.device::query);
    }

    /** Describes a port, numbered from 1, as it is now ({@code ibv_query_port}, {@code ibv_query_gid_ex}). */
    public PortInfo port(int number) {
        return control(() -> context.port(number));
    }

    /**
     * Returns a port's counters and then the driver's own, as they are now. The list is empty where the system offers none,
     * as on Windows. {@link WorkQueue#counters()} has those of a queue pair.
     */
    public List<PortCounter> counters(int port) {
        // Reading can take a command to the firmware for each counter, so only the check of the port holds the lock.
        return context.device.counters(port(port).number());
    }

    /** Returns an entry of a port's P_Key table ({@code ibv_query_pkey}). */
    public int partitionKey(int port, int index) {
        context.require(Capability.PARTITION_KEYS);
        return control(() -> context.device.queryPartitionKey(
                port, Objects.checkIndex(index, context.port(port).partitionKeyCount())));
    }

    /** Creates a protection domain ({@code ibv_alloc_pd}). */
    public ProtectionDomain newProtectionDomain() {
        return control(() -> new ProtectionDomain(this));
    }

    /**
     * Creates a completion queue ({@code ibv_create_cq}). Its capacity must cover the depths of all the queues that will
     * complete on it.
     */
    public CompletionQueue newCompletionQueue(int capacity) {
        return newCompletionQueue(capacity, 0);
    }

    /** Creates a completion queue whose events arrive on a given interrupt vector. */
    public CompletionQueue newCompletionQueue(int capacity, int vector) {
        return newCompletionQueue(capacity, vector, false);
    }

    /**
     * Creates a completion queue whose completions have a {@link Completion#timestamp()} ({@code ibv_create_cq_ex}). Each
     * costs several native calls more. It needs {@link Capability#COMPLETION_TIMESTAMPS}.
     */
    public CompletionQueue newTimestampedCompletionQueue(int capacity) {
        return newTimestampedCompletionQueue(capacity, 0);
    }

    /** Creates a timestamped completion queue whose events arrive on a given interrupt vector. */
    public CompletionQueue newTimestampedCompletionQueue(int capacity, int vector) {
        context.require(Capability.COMPLETION_TIMESTAMPS);
        return newCompletionQueue(capacity, vector, true);
    }

    /**
     * Returns the device's time in nanoseconds ({@code ibv_query_rt_values_ex}). Like {@link System#nanoTime()} it has no
     * fixed origin, so compare it only with times from this {@code Device}. It needs {@link Capability#COMPLETION_TIMESTAMPS}.
     */
    public long clock() {
        context.require(Capability.COMPLETION_TIMESTAMPS);
        return control(context.device::clock);
    }

    private CompletionQueue newCompletionQueue(int capacity, int vector, boolean timestamped) {
        context.within("a completion queue's capacity", capacity, 1, Limit.COMPLETION_QUEUE_CAPACITY);
        long vectors = Math.max(1, context.info.limit(Limit.COMPLETION_VECTORS));
        if (vector < 0 || vector >= vectors) {
            throw new IllegalArgumentException(
                    "the completion vector must be from 0 to " + (vectors - 1) + " on " + name() + ", not " + vector);
        }
        return control(() -> CompletionQueue.create(this, capacity, vector, timestamped));
    }

    /**
     * Listens for connections ({@code rdma_listen}), with a backlog of 1,024. Port 0 takes a free port. A wildcard stands
     * for every address of this device; other devices of this process can listen on the same port. {@link Rdma#listen}
     * serves several devices with one listener.
     */
    public Listener listen(InetSocketAddress address) {
        return listen(address, Listener.DEFAULT_BACKLOG);
    }

    /** Listens for connections, and rejects requests while {@code backlog} others are waiting to be taken. */
    public Listener listen(InetSocketAddress address, int backlog) {
        return Listener.open(address, backlog, List.of(this), false);
    }

    /**
     * Passes the device's asynchronous events ({@code ibv_get_async_event}) to a listener, in order, on a thread of the
     * library. The listener may block, throw and close things.
     */
    public Subscription onEvent(Consumer<DeviceEvent> listener) {
        Objects.requireNonNull(listener);
        return control(() -> events.subscribe(listener));
    }

    /** Returns the {@code ibv_context} or {@code IWVDevice} pointer. It is valid until the close, and must not be freed. */
    public long unsafeHandle() {
        return control(context.device::handle);
    }

    @Override
    public void close() {
        try {
            super.close();
        } finally {
            events.finish();
        }
    }

    @Override
    void release(Ending why) {
        try {
            events.stop();
            destroyOnce(context.device);
            Ledger.deviceClosed(context);
        } finally {
            OpenDevices.remove(this);
        }
    }

    @Override
    public String toString() {
        return "device " + name();
    }
}

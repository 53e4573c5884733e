package io.verbs4j.internal.ibverbs;

import com.sun.jna.Pointer;
import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.ibverbs.Layouts.AsyncEvent;
import io.verbs4j.internal.ibverbs.Layouts.CompChannel;
import io.verbs4j.internal.ibverbs.Layouts.IbvContext;
import io.verbs4j.internal.os.DescriptorWait;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.Libc;
import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeDevice;
import io.verbs4j.internal.spi.NativeDomain;
import io.verbs4j.internal.spi.NativeListener;
import io.verbs4j.internal.spi.NativeLookup;
import io.verbs4j.internal.spi.NativeObject;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.internal.spi.ProviderTraits;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.EventType;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.PortCounter;
import io.verbs4j.model.PortInfo;
import java.io.File;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_context} of our own, with its events. */
final class IbvContextDevice implements NativeDevice {
    final IbvProvider provider;
    final Calls calls;
    final long context;
    final String name;
    final ExtendedVerbs extended;
    final DeviceQueries queries;
    final AbandonedAttempts abandoned = new AbandonedAttempts();

    /** The limits that shared receive queues are armed with, by handle, for drivers that cannot be asked. */
    final Map<Long, Integer> armedLimits = new HashMap<>();

    private final int eventDescriptor;
    private final DescriptorWait wait;

    /** The device's entry in sysfs. Drivers that cannot disassociate raise no event on removal, but this vanishes. */
    private final @Nullable File presence;

    private final NativeBlock event = new NativeBlock(AsyncEvent.SIZE);
    private final long acknowledge;

    /** Whether {@link #event} holds one that the sink has not taken, because an error of the JVM came between. */
    private boolean eventPending;

    private volatile @Nullable CmChannel channel;
    private boolean readable;
    private boolean contextClosed;
    private boolean waitClosed;

    private IbvContextDevice(IbvProvider provider, long context, long device) {
        this.provider = provider;
        this.context = context;
        calls = new Calls(provider.verbs().library, abandoned::finishAll);
        acknowledge = calls.library.address("ibv_ack_async_event");
        name = IbvProvider.nameOf(device);
        extended = new ExtendedVerbs(calls, context, name);
        queries = new DeviceQueries(provider, extended);
        File entry = IbvProvider.sysfsEntry(device);
        presence = entry.isAbsolute() && entry.exists() ? entry : null;
        eventDescriptor = Calls.intAt(context, IbvContext.ASYNC_FD);
        Libc.setNonBlocking(eventDescriptor);
        wait = new DescriptorWait();
    }

    static IbvContextDevice open(IbvProvider provider, long device) {
        SharedLibrary library = provider.verbs().library;
        long context = library.callLong("ibv_open_device", device);
        if (context == 0) {
            int errno = SharedLibrary.errno();
            throw provider.explained(Errno.failure("ibv_open_device", IbvProvider.nameOf(device), errno));
        }
        try {
            return new IbvContextDevice(provider, context, device);
        } catch (RuntimeException | Error e) {
            library.callInt("ibv_close_device", context);
            throw e;
        }
    }

    /** Returns a function of {@code context->ops}. */
    long operation(int offset) {
        return Calls.pointerAt(context, offset);
    }

    @Override
    public long handle() {
        return context;
    }

    @Override
    public DeviceInfo query() {
        return queries.device();
    }

    @Override
    public ProviderTraits traits() {
        return queries.traits();
    }

    /** Valid after the first query, which comes with the open. */
    boolean isSoftRoce() {
        return queries.driver() == Driver.SOFT_ROCE;
    }

    @Override
    public PortInfo queryPort(int port) {
        return queries.port(port);
    }

    @Override
    public int queryPartitionKey(int port, int index) {
        byte[] key = new byte[2];
        calls.settingErrno("ibv_query_pkey", name + " port " + port, context, port, index, key);
        return ByteBuffer.wrap(key).getChar();
    }

    @Override
    public List<PortCounter> counters(int port) {
        return provider.isSoftware() ? PortCounters.ofSoftware(name) : PortCounters.ofKernel(name, port);
    }

    @Override
    public NativeDomain newDomain() {
        return new IbvDomain(this, calls.create("ibv_alloc_pd", name, context));
    }

    @Override
    public NativeCompletionQueue newCompletionQueue(int capacity, int vector) {
        return IbvCompletionQueue.create(this, capacity, vector, IbvCompletionQueue.PLAIN);
    }

    @Override
    public NativeCompletionQueue newTimestampedQueue(int capacity, int vector) {
        return IbvCompletionQueue.create(this, capacity, vector, ExtendedVerbs.TIMESTAMPED_FIELDS);
    }

    @Override
    public long clock() {
        return queries.clock().nanos(extended.readTicks(), System.nanoTime());
    }

    /**
     * Destroys a completion channel whose queues have been destroyed. After a removal their destroys fail with EIO, and
     * libibverbs goes on counting them, which would keep the channel's descriptor open for good.
     */
    void destroyCompletionChannel(long channel) {
        if (calls.sawRemoval()) {
            new Pointer(channel).setInt(CompChannel.REFCNT, 0);
        }
        calls.destroy("ibv_destroy_comp_channel", name, channel);
    }

    @Override
    public @Nullable NativeObject joinGroup(GidEntry source, Gid group) {
        // Only RoCE v2 passes through the IP layer.
        if (source.type() != GidEntry.Type.ROCE_V2) {
            return null;
        }
        if (group.isIpv4()) {
            return GroupMemberships.ipv4(channel().ids, source, group);
        }
        // The software device sends nothing through the host's interfaces.
        return provider.isSoftware() ? null : GroupMemberships.ipv6(source, group);
    }

    @Override
    public NativeListener listen(InetSocketAddress address, int backlog) {
        return channel().listen(address, backlog);
    }

    @Override
    public NativeConnection connect(NativeQueuePair queuePair, InetSocketAddress target, Handshake handshake) {
        return CmConnection.connect(channel(), queuePair, target, handshake);
    }

    @Override
    public NativeListener answerLookups(InetSocketAddress address, int port, int queuePairNumber) {
        return CmService.start(channel(), address, port, queuePairNumber);
    }

    @Override
    public NativeLookup lookUp(InetSocketAddress target, int port, int timeoutMillis) {
        return CmLookup.start(this, target, port, timeoutMillis);
    }

    /** Returns a port's first address of the peer's IP version. */
    Optional<InetAddress> sourceFor(int port, InetAddress peer) {
        return queryPort(port).addresses().stream()
                .filter(address -> address.getClass() == peer.getClass())
                .findFirst();
    }

    private CmChannel channel() {
        CmChannel current = channel;
        if (current == null) {
            current = new CmChannel(this);
            channel = current;
            wake();
        }
        return current;
    }

    @Override
    public void awaitEvents(int timeoutMillis) {
        CmChannel current = channel;
        readable = wait.await(eventDescriptor, current == null ? -1 : current.ids.descriptor, timeoutMillis);
    }

    @Override
    public void wake() {
        if (!waitClosed) {
            wait.wake();
        }
    }

    @Override
    public void drainEvents(EventSink sink) {
        if (presence != null && !presence.exists()) {
            sink.event(EventType.DEVICE_REMOVED, 0, 0);
            return;
        }
        if (readable || eventPending) {
            drainAsyncEvents(sink);
        }
        CmChannel current = channel;
        if (current != null) {
            current.drain(sink, readable);
        }
    }

    private void drainAsyncEvents(EventSink sink) {
        ByteBuffer fields = event.bytes();
        while (eventPending || calls.library.callInt("ibv_get_async_event", context, event.address()) == 0) {
            if (!eventPending) {
                // At once, and with no allocation: a destroy of the event's object waits for this.
                PointerCall.call(acknowledge, event.address(), 0);
                eventPending = true;
            }
            EventType type = Codes.event(fields.getInt(AsyncEvent.EVENT_TYPE));
            if (type == EventType.SHARED_QUEUE_LIMIT_REACHED) {
                armedLimits.remove(fields.getLong(AsyncEvent.ELEMENT));
            }
            try {
                if (Codes.carriesPort(type)) {
                    sink.event(type, fields.getInt(AsyncEvent.ELEMENT), 0);
                } else {
                    sink.event(type, 0, fields.getLong(AsyncEvent.ELEMENT));
                }
            } catch (RuntimeException e) {
                Log.warning("cannot handle an event of " + name, e);
            }
            eventPending = false;
        }
        if (SharedLibrary.errno() == Errno.EIO) {
            sink.event(EventType.DEVICE_REMOVED, 0, 0);
        }
    }

    @Override
    public void destroy() {
        abandoned.finishAll();
        CmChannel current = channel;
        if (current != null) {
            current.destroy();
            channel = null;
        }
        if (!contextClosed) {
            calls.settingErrno("ibv_close_device", name, context);
            contextClosed = true;
        }
        if (!waitClosed) {
            wait.close();
            waitClosed = true;
        }
    }
}

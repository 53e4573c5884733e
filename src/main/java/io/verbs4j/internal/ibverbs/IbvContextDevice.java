package io.verbs4j.internal.ibverbs;

import io.verbs4j.internal.ibverbs.Layouts.AsyncEvent;
import io.verbs4j.internal.ibverbs.Layouts.IbvContext;
import io.verbs4j.internal.os.DescriptorWait;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.Libc;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeDevice;
import io.verbs4j.internal.spi.NativeDomain;
import io.verbs4j.internal.spi.NativeListener;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.internal.spi.ProviderTraits;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.EventType;
import io.verbs4j.model.PortInfo;
import java.io.File;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_context} of our own, with its events. */
final class IbvContextDevice implements NativeDevice {
    private static final int SOFT_ROCE_VENDOR = 0xffffff;

    final IbvProvider provider;
    final Calls calls;
    final long context;
    final String name;
    final DeviceQueries queries;

    private final int eventDescriptor;
    private final DescriptorWait wait;

    /** The device's entry in sysfs. Drivers that cannot disassociate raise no event on removal, but this vanishes. */
    private final @Nullable File presence;

    private volatile @Nullable CmChannel channel;
    private boolean readable;
    private int vendor;

    private IbvContextDevice(IbvProvider provider, long context, long device) {
        this.provider = provider;
        this.context = context;
        calls = provider.verbs();
        name = IbvProvider.nameOf(device);
        queries = new DeviceQueries(provider, context, name);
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
        DeviceInfo info = queries.device();
        vendor = info.vendorId();
        return info;
    }

    @Override
    public ProviderTraits traits() {
        return new ProviderTraits(!queries.isIwarp(), false, true, false);
    }

    /** Valid after the first query, which comes with the open. */
    boolean isSoftRoce() {
        return vendor == SOFT_ROCE_VENDOR;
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
    public NativeDomain newDomain() {
        return new IbvDomain(this, calls.create("ibv_alloc_pd", name, context));
    }

    @Override
    public NativeCompletionQueue newCompletionQueue(int capacity, int vector) {
        return IbvCompletionQueue.create(this, capacity, vector);
    }

    @Override
    public NativeListener listen(InetSocketAddress address, int backlog) {
        return channel().listen(address, backlog);
    }

    @Override
    public NativeConnection connect(NativeQueuePair queuePair, InetSocketAddress target, Handshake handshake) {
        return CmConnection.connect(channel(), queuePair, target, handshake);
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
        readable = wait.await(eventDescriptor, current == null ? -1 : current.descriptor, timeoutMillis);
    }

    @Override
    public void wake() {
        wait.wake();
    }

    @Override
    public void drainEvents(EventSink sink) {
        if (presence != null && !presence.exists()) {
            sink.event(EventType.DEVICE_REMOVED, 0, 0);
            return;
        }
        if (readable) {
            drainAsyncEvents(sink);
            CmChannel current = channel;
            if (current != null) {
                current.drain(sink);
            }
        }
    }

    private void drainAsyncEvents(EventSink sink) {
        ByteBuffer event = Calls.struct(AsyncEvent.SIZE);
        while (calls.library.callInt("ibv_get_async_event", context, event.array()) == 0) {
            calls.library.callLong("ibv_ack_async_event", (Object) event.array());
            EventType type = Codes.event(event.getInt(AsyncEvent.EVENT_TYPE));
            if (Codes.carriesPort(type)) {
                sink.event(type, event.getInt(AsyncEvent.ELEMENT), 0);
            } else {
                sink.event(type, 0, event.getLong(AsyncEvent.ELEMENT));
            }
        }
        if (SharedLibrary.errno() == Errno.EIO) {
            sink.event(EventType.DEVICE_REMOVED, 0, 0);
        }
    }

    @Override
    public void destroy() {
        CmChannel current = channel;
        if (current != null) {
            channel = null;
            current.destroy();
        }
        calls.settingErrno("ibv_close_device", name, context);
        wait.close();
    }
}

package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.os.WindowsEvent;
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
import io.verbs4j.model.PortInfo;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** An {@code IWVDevice}, with a provider of its own and the overlapped calls of everything that is made from it. */
final class WvDevice implements NativeDevice {
    /** Something that has overlapped calls under way. */
    interface Source {
        /** Reports those that are done. The sink may destroy this or any other source. */
        void drain(EventSink sink);
    }

    final Com provider;
    final Com device;
    final String name;

    /** As WinVerbs has it, big-endian. */
    final long guid;

    final WvQueries queries;
    final WindowsEvent event;
    final Set<Source> sources = new LinkedHashSet<>();

    private final List<WvPortWatch> ports = new ArrayList<>();

    private WvDevice(Com provider, Com device, long guid, String name, WindowsEvent event) {
        this.provider = provider;
        this.device = device;
        this.guid = guid;
        this.name = name;
        this.event = event;
        queries = new WvQueries(device, name);
    }

    /** Takes over the provider. */
    static WvDevice open(Com provider, long guid, String name) {
        WindowsEvent event = new WindowsEvent();
        WvDevice opened = null;
        try {
            opened = new WvDevice(provider, provider.create(Method.OPEN_DEVICE, name, guid), guid, name, event);
            for (PortInfo port : opened.query().ports()) {
                WvPortWatch watch = new WvPortWatch(opened, port);
                opened.ports.add(watch);
                opened.sources.add(watch);
                watch.renew();
            }
            return opened;
        } catch (RuntimeException | Error e) {
            if (opened != null) {
                opened.destroy();
            }
            event.close();
            throw e;
        }
    }

    @Override
    public long handle() {
        return device.pointer;
    }

    @Override
    public DeviceInfo query() {
        return queries.describe();
    }

    @Override
    public ProviderTraits traits() {
        return new ProviderTraits(true, false, true, false, false);
    }

    @Override
    public PortInfo queryPort(int port) {
        return queries.port(port);
    }

    /** WinVerbs would index an array with the port unchecked; the core has checked it. */
    @Override
    public int queryPartitionKey(int port, int index) {
        byte[] key = new byte[2];
        device.call(Method.QUERY_PARTITION_KEY, name + " port " + port, port, index, key);
        return ByteBuffer.wrap(key).getChar();
    }

    @Override
    public NativeDomain newDomain() {
        return new WvDomain(this, device.create(Method.CREATE_DOMAIN, name));
    }

    @Override
    public NativeCompletionQueue newCompletionQueue(int capacity, int vector) {
        return new WvCompletionQueue(this, capacity);
    }

    @Override
    public NativeListener listen(InetSocketAddress address, int backlog) {
        return WvListener.create(this, address, backlog);
    }

    @Override
    public NativeConnection connect(NativeQueuePair queuePair, InetSocketAddress target, Handshake handshake) {
        return WvConnection.connect(this, (WvQueuePair) queuePair, target, handshake);
    }

    @Override
    public void awaitEvents(int timeoutMillis) {
        event.await(timeoutMillis);
    }

    @Override
    public void wake() {
        event.set();
    }

    @Override
    public void drainEvents(EventSink sink) {
        for (Source source : List.copyOf(sources)) {
            if (sources.contains(source)) {
                source.drain(sink);
            }
        }
    }

    @Override
    public void destroy() {
        Overlapped.cancel(device, ports.stream().map(port -> port.call).toList());
        device.release();
        provider.release();
        event.close();
    }
}

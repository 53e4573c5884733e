package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.com.ComDevice;
import io.verbs4j.internal.com.ComListener;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeDomain;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.internal.spi.ProviderTraits;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.PortInfo;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;

/** An {@code IWVDevice}, with a provider of its own. */
final class WvDevice extends ComDevice {
    final Com provider;
    final Com device;

    /** As WinVerbs has it, big-endian. */
    final long guid;

    final WvQueries queries;

    /** Takes over the provider and the device. */
    WvDevice(Com provider, Com device, long guid, String name) {
        super(name);
        this.provider = provider;
        this.device = device;
        this.guid = guid;
        queries = new WvQueries(device, name);
        try {
            bindToPort(SharedLibrary.callAt(provider.address(Method.FILE), provider.pointer()));
            for (PortInfo port : query().ports()) {
                watch(new WvPortEvents(this, port));
            }
        } catch (RuntimeException | Error e) {
            event.close();
            throw e;
        }
    }

    @Override
    public long handle() {
        return device.pointer();
    }

    @Override
    public DeviceInfo query() {
        return queries.describe();
    }

    /** Its adapters are InfiniBand and RoCE ones. The driver discards a queue pair's events, the last receive's among them. */
    @Override
    public ProviderTraits traits() {
        return new ProviderTraits(true, false, true, false, false, Map.of());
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
        return device.create(Method.CREATE_DOMAIN, name).into(domain -> new WvDomain(this, domain));
    }

    @Override
    public NativeCompletionQueue newCompletionQueue(int capacity, int vector) {
        return device.create(Method.CREATE_COMPLETION_QUEUE, capacity + " entries on " + name, (Object)
                        new long[] {capacity})
                .into(queue -> new WvCompletionQueue(queue, name));
    }

    @Override
    public NativeConnection connect(NativeQueuePair queuePair, InetSocketAddress target, Handshake handshake) {
        return WvConnection.connect(this, (WvQueuePair) queuePair, target, handshake);
    }

    @Override
    protected void probe() {
        queries.attributes();
    }

    @Override
    protected List<InetAddress> addresses() {
        return query().ports().stream()
                .flatMap(port -> WvEndpoints.addresses(this, port))
                .toList();
    }

    @Override
    protected ComListener.Steps listenerSteps() {
        return new WvListening(this);
    }

    @Override
    public void destroy() {
        device.release();
        WvProvider.INSTANCE.release(provider);
        event.close();
    }
}

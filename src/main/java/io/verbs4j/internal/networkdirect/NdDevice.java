package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.com.ComDevice;
import io.verbs4j.internal.com.ComListener;
import io.verbs4j.internal.com.Slot;
import io.verbs4j.internal.os.HostAddresses;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.os.WindowsEvent;
import io.verbs4j.internal.os.WindowsKernel;
import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.internal.spi.NativeConnection;
import io.verbs4j.internal.spi.NativeDomain;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.internal.spi.ProviderTraits;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.PortInfo;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An {@code IND2Adapter}, with the file that its objects make their overlapped calls on. */
final class NdDevice extends ComDevice implements ComListener.Steps {
    final Com adapter;
    final NdInfo info;

    /** For the short calls that are waited for in place, under the device's lock. */
    final WindowsEvent shortCalls;

    private final long[] file = {0};
    private final boolean hasSharedLimit;

    /** Takes over the adapter. */
    NdDevice(Com adapter, String name) {
        super(name);
        this.adapter = adapter;
        WindowsEvent made = null;
        try {
            made = new WindowsEvent();
            info = NdInfo.query(adapter, name);
            adapter.call(Method.CREATE_FILE, name, (Object) file);
            bindToPort(file[0]);
            hasSharedLimit = info.hasSharedQueues() && NdSharedQueue.canSetLimit(this);
        } catch (RuntimeException | Error e) {
            closeHandles(made);
            throw e;
        }
        shortCalls = made;
    }

    /** Creates an object that takes overlapped calls. */
    Com create(Method method, InterfaceId id, String subject, Object... more) {
        return adapter.create(
                method,
                subject,
                Stream.concat(Stream.<Object>of(id.bytes(), file[0]), Stream.of(more))
                        .toArray());
    }

    @Override
    public long handle() {
        return adapter.pointer();
    }

    @Override
    public DeviceInfo query() {
        return info.describe(name, queryPort(1), hasSharedLimit);
    }

    /** The specification has results in the order of posting. The state of a queue pair is the one that {@link NdQueuePair} keeps. */
    @Override
    public ProviderTraits traits() {
        return new ProviderTraits(true, false, true, false, false, Map.of());
    }

    @Override
    public PortInfo queryPort(int port) {
        return info.port(addresses());
    }

    @Override
    public int queryPartitionKey(int port, int index) {
        throw new AssertionError("no device here has the capability for P_Keys");
    }

    @Override
    public NativeDomain newDomain() {
        return new NdDomain(this);
    }

    @Override
    public NativeCompletionQueue newCompletionQueue(int capacity, int vector) {
        return create(
                        Method.CREATE_COMPLETION_QUEUE,
                        InterfaceId.COMPLETION_QUEUE,
                        capacity + " entries on " + name,
                        capacity,
                        0,
                        0L)
                .into(queue -> new NdCompletionQueue(queue, name));
    }

    @Override
    public NativeConnection connect(NativeQueuePair queuePair, InetSocketAddress target, Handshake handshake) {
        return NdConnection.connect(this, (NdQueuePair) queuePair, target, handshake);
    }

    @Override
    protected void probe() {
        NdInfo.query(adapter, name);
    }

    @Override
    protected List<InetAddress> addresses() {
        return NdAddresses.list(adapter, Method.LIST_OWN_ADDRESSES, name);
    }

    /** Returns the address to connect from: the routing table's choice if the adapter has it, or else one of the same kind. */
    InetSocketAddress source(InetSocketAddress target, ConnectOptions options) {
        InetSocketAddress wanted = options.source().orElse(new InetSocketAddress(0));
        if (!wanted.getAddress().isAnyLocalAddress()) {
            return wanted;
        }
        InetAddress peer = target.getAddress();
        List<InetAddress> fitting = addresses().stream()
                .filter(own ->
                        own.getClass() == peer.getClass() && own.isLinkLocalAddress() == peer.isLinkLocalAddress())
                .toList();
        if (fitting.isEmpty()) {
            throw new RdmaException(
                    Reason.UNREACHABLE,
                    "cannot reach " + SocketAddresses.text(target) + ": " + name
                            + " has no fitting source address. Give its network interface one");
        }
        Optional<InetAddress> routed = fitting.size() > 1 ? HostAddresses.sourceTowards(peer) : Optional.empty();
        return new InetSocketAddress(routed.filter(fitting::contains).orElse(fitting.get(0)), wanted.getPort());
    }

    @Override
    protected ComListener.Steps listenerSteps() {
        return this;
    }

    @Override
    public Com newListener() {
        return create(Method.CREATE_LISTENER, InterfaceId.LISTENER, name);
    }

    /** The provider's backlog is left unlimited, since its refusal could not say why. The core keeps the limit. */
    @Override
    public int listen(Com listener, InetSocketAddress address, int backlog) {
        String subject = SocketAddresses.text(address) + " on " + name;
        NdAddresses.bind(listener, Method.BIND_LISTENER, address, subject);
        listener.call(Method.LISTEN, subject, 0);
        return NdAddresses.query(listener, Method.LISTENER_ADDRESS, subject).getPort();
    }

    @Override
    public Com newConnector() {
        return create(Method.CREATE_CONNECTOR, InterfaceId.CONNECTOR, name);
    }

    @Override
    public Slot getRequest() {
        return Method.GET_REQUEST;
    }

    @Override
    public ComListener.Request adopt(Com connector, InetSocketAddress local) {
        return NdConnection.requested(this, connector, local);
    }

    private void closeHandles(@Nullable WindowsEvent second) {
        long handle = file[0];
        file[0] = 0;
        if (handle != 0) {
            WindowsKernel.close(handle);
        }
        event.close();
        if (second != null) {
            second.close();
        }
    }

    @Override
    public void destroy() {
        adapter.release();
        closeHandles(shortCalls);
    }
}

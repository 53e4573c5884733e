package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.os.HostAddresses;
import io.verbs4j.internal.os.NativeSupport;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.internal.spi.NativeDevice;
import io.verbs4j.internal.spi.Provider;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Every NetworkDirect provider of this host. Adapters have no names, so they are called {@code nd0} and so on, in the providers' order. */
public final class NdProvider implements Provider {
    public static final NdProvider INSTANCE = new NdProvider();

    static final String NAME = "networkdirect";

    /** A function that came from a vtable does not keep its DLL loaded, so this does. */
    private final Map<String, SharedLibrary> libraries = new ConcurrentHashMap<>();

    private record Adapter(String name, NdCatalog.Entry provider, long id, List<InetAddress> addresses) {}

    private NdProvider() {}

    private <T> T with(NdCatalog.Entry entry, Function<Com, T> step) {
        Com provider;
        try {
            SharedLibrary library = libraries.computeIfAbsent(entry.path(), SharedLibrary::new);
            provider = Com.receive(NdStatus.INSTANCE, out -> {
                int result = library.callInt("DllGetClassObject", entry.id(), InterfaceId.PROVIDER.bytes(), out);
                if (result != 0) {
                    throw NdStatus.INSTANCE.failure(result, "DllGetClassObject", entry.path());
                }
            });
        } catch (UnsatisfiedLinkError e) {
            throw new RdmaException(
                    Reason.NO_LIBRARY,
                    "cannot load " + entry.path()
                            + " as a NetworkDirect provider. Check the path, or install the adapter's driver again",
                    e);
        }
        try {
            return step.apply(provider);
        } finally {
            provider.release();
        }
    }

    /** A provider that fails hides no other provider's adapters. */
    private List<Adapter> adapters() {
        NativeSupport.require();
        List<NdCatalog.Entry> entries = NdCatalog.entries();
        RdmaException problem = entries.isEmpty() ? NdCatalog.missing() : null;
        List<Adapter> found = new ArrayList<>();
        for (NdCatalog.Entry entry : entries) {
            try {
                with(entry, provider -> addressesById(provider, entry.path()))
                        .forEach((id, addresses) -> found.add(new Adapter("nd" + found.size(), entry, id, addresses)));
            } catch (RdmaException e) {
                problem = e;
            }
        }
        if (found.isEmpty() && problem != null) {
            throw problem;
        }
        return found;
    }

    private static Map<Long, List<InetAddress>> addressesById(Com provider, String subject) {
        Map<Long, List<InetAddress>> adapters = new TreeMap<>();
        for (InetAddress address : NdAddresses.list(provider, Method.LIST_ADDRESSES, subject)) {
            byte[] bytes = NdAddresses.encode(new InetSocketAddress(address, 0));
            long[] id = {0};
            int result = provider.invoke(Method.RESOLVE_ADDRESS, bytes, bytes.length, id);
            if (result != NdStatus.INVALID_ADDRESS) { // an address may go after it was listed
                NdStatus.INSTANCE.check(result, Method.RESOLVE_ADDRESS, address.getHostAddress());
                adapters.computeIfAbsent(id[0], unused -> new ArrayList<>()).add(address);
            }
        }
        return adapters;
    }

    @Override
    public List<String> deviceNames() {
        return adapters().stream().map(Adapter::name).toList();
    }

    @Override
    public Optional<String> deviceWith(InetAddress own) {
        return adapters().stream()
                .filter(adapter -> adapter.addresses.contains(own))
                .map(Adapter::name)
                .findFirst();
    }

    @Override
    public String deviceTowards(InetAddress peer, long deadline) {
        return HostAddresses.sourceTowards(peer).flatMap(this::deviceWith).orElseThrow(() -> Provider.noRoute(peer));
    }

    @Override
    public NativeDevice open(String name) {
        Adapter chosen = adapters().stream()
                .filter(adapter -> adapter.name.equals(name))
                .findFirst()
                .orElseThrow(() -> new RdmaException(Reason.NO_DEVICE, "there is no RDMA device named " + name));
        return with(
                        chosen.provider,
                        provider -> provider.create(Method.OPEN_ADAPTER, name, InterfaceId.ADAPTER.bytes(), chosen.id))
                .into(adapter -> new NdDevice(adapter, name));
    }
}

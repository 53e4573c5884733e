package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.os.HostAddresses;
import io.verbs4j.internal.os.NativeSupport;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.internal.spi.NativeDevice;
import io.verbs4j.internal.spi.Provider;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** {@code winverbs.dll}. Its devices have no names, so they are called {@code winverbs0} and so on, in its order. */
public final class WvProvider implements Provider {
    public static final WvProvider INSTANCE = new WvProvider();

    static final String NAME = "winverbs";

    /** 75AD0EDA-23C9-4687-8FFF-D1B34E1EF5BE, as it lies in memory. */
    private static final byte[] PROVIDER_ID = HexFormat.of().parseHex("da0ead75c92387468fffd1b34e1ef5be");

    private @Nullable SharedLibrary library;

    private WvProvider() {}

    synchronized SharedLibrary library() {
        if (library == null) {
            NativeSupport.require();
            try {
                library = new SharedLibrary(NAME);
            } catch (UnsatisfiedLinkError e) {
                throw new RdmaException(
                        Reason.NO_LIBRARY,
                        "cannot load winverbs.dll. Install an OpenFabrics (WinOFED) driver stack that has WinVerbs, which"
                                + " covers adapters up to ConnectX-3",
                        e);
            }
        }
        return library;
    }

    /**
     * The library counts providers without a lock. A creation that overlaps the last release makes it call {@code
     * WSACleanup} once too often, which closes the JVM's own sockets. So both happen under this object's monitor.
     */
    private synchronized Com newProvider() {
        return Com.receive(WvStatus.INSTANCE, out -> {
            int result = library().callInt("WvGetObject", PROVIDER_ID.clone(), out);
            if (result != 0) {
                throw WvStatus.INSTANCE.failure(result, "WvGetObject", "winverbs.dll");
            }
        });
    }

    synchronized void release(Com provider) {
        provider.release();
    }

    /** A list that is too short is no error: the size says how long it should be. */
    private static long[] guids(Com provider) {
        long[] guids = new long[1];
        while (true) {
            long[] bytes = {(long) guids.length * Long.BYTES};
            provider.call(Method.LIST_DEVICES, "winverbs.dll", guids, bytes);
            int count = Math.toIntExact(bytes[0] / Long.BYTES);
            if (count <= guids.length) {
                return Arrays.copyOf(guids, count);
            }
            guids = new long[count];
        }
    }

    private static List<String> names(long[] guids) {
        return IntStream.range(0, guids.length).mapToObj(index -> NAME + index).toList();
    }

    @Override
    public List<String> deviceNames() {
        Com provider = newProvider();
        try {
            return names(guids(provider));
        } finally {
            release(provider);
        }
    }

    @Override
    public Optional<String> deviceWith(InetAddress own) {
        Com provider = newProvider();
        try {
            long guid = WvEndpoints.guidWith(provider, own);
            long[] guids = guids(provider);
            return IntStream.range(0, guids.length)
                    .filter(index -> guids[index] == guid)
                    .mapToObj(index -> NAME + index)
                    .findFirst();
        } finally {
            release(provider);
        }
    }

    @Override
    public String deviceTowards(InetAddress peer, long deadline) {
        return HostAddresses.sourceTowards(peer).flatMap(this::deviceWith).orElseThrow(() -> Provider.noRoute(peer));
    }

    @Override
    public NativeDevice open(String name) {
        Com provider = newProvider();
        try {
            long[] guids = guids(provider);
            int index = names(guids).indexOf(name);
            if (index < 0) {
                throw new RdmaException(Reason.NO_DEVICE, "there is no RDMA device named " + name);
            }
            return provider.create(Method.OPEN_DEVICE, name, guids[index])
                    .into(device -> new WvDevice(provider, device, guids[index], name));
        } catch (RuntimeException | Error e) {
            release(provider);
            throw e;
        }
    }
}

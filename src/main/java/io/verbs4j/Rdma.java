package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.ibverbs.IbvProvider;
import io.verbs4j.internal.ibverbs.SoftLibrary;
import io.verbs4j.internal.networkdirect.NdProvider;
import io.verbs4j.internal.os.NativeSupport;
import io.verbs4j.internal.spi.CombinedProvider;
import io.verbs4j.internal.spi.NativeDevice;
import io.verbs4j.internal.spi.Provider;
import io.verbs4j.internal.winverbs.WvProvider;
import io.verbs4j.model.Capability;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.PortInfo;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/**
 * Finds and opens RDMA devices. Thread-safe.
 *
 * <p>The software devices {@code soft0} and {@code soft1} are never picked silently: name one, here or in the system
 * property {@code verbs4j.device} or the environment variable {@code VERBS4J_DEVICE}.
 */
public final class Rdma {
    private static final Set<String> SOFTWARE_DEVICES = Set.of("soft0", "soft1");

    private Rdma() {}

    /**
     * Describes the devices that can be opened, hardware first ({@code ibv_get_device_list}). A missing library or
     * permission leaves devices out; {@link #open(String)} says why.
     */
    public static List<DeviceInfo> devices() {
        List<DeviceInfo> found = new ArrayList<>(describe(hardware(), new ArrayList<>()));
        if (SoftLibrary.isBundled()) {
            found.addAll(describe(IbvProvider.SOFTWARE, new ArrayList<>()));
        }
        return List.copyOf(found);
    }

    /**
     * Opens the device named by {@code verbs4j.device} or {@code VERBS4J_DEVICE}, or else the first hardware device that
     * has an active port. The caller closes it.
     *
     * @throws RdmaException if there is none; the message says what is missing
     */
    public static Device open() {
        String chosen = chosenName();
        if (!chosen.isEmpty()) {
            return open(chosen);
        }
        List<RdmaException> problems = new ArrayList<>();
        for (DeviceInfo device : describe(hardware(), problems)) {
            if (device.ports().stream().anyMatch(PortInfo::isActive)) {
                return open(device.name());
            }
            problems.add(new RdmaException(Reason.PORT_DOWN, device.name() + " has no active port"));
        }
        throw notFound("found no active RDMA device", problems);
    }

    /**
     * Opens a device by name ({@code ibv_open_device}). Each call gives an independent device, which the caller closes.
     *
     * @throws RdmaException if it does not exist or cannot be opened
     */
    public static Device open(String name) {
        Provider provider = SOFTWARE_DEVICES.contains(name) ? IbvProvider.SOFTWARE : hardware();
        String missing = "there is no RDMA device named \"" + name + "\"";
        List<String> names;
        try {
            names = provider.deviceNames();
        } catch (RdmaException e) {
            throw SOFTWARE_DEVICES.contains(name) ? e : notFound(missing, List.of(e));
        }
        if (!names.contains(name)) {
            throw notFound(names.isEmpty() ? missing : missing + "; there is " + String.join(", ", names), List.of());
        }
        return Device.open(provider, name);
    }

    /** Opens the device for an address, as {@link #openFor(InetAddress, Duration)} does, within 10 seconds. */
    public static Device openFor(InetAddress address) throws InterruptedException {
        return openFor(address, ConnectOptions.defaults().timeout());
    }

    /**
     * Opens the device that has an address of this host, or that the route to a peer's address leads through ({@code
     * rdma_resolve_addr}). It looks among the software devices if {@code verbs4j.device} or {@code VERBS4J_DEVICE} names
     * one, and else among the hardware. The caller closes it.
     *
     * @throws RdmaException if no device reaches the address, or the time runs out
     */
    public static Device openFor(InetAddress address, Duration timeout) throws InterruptedException {
        long deadline = Deadline.after(timeout);
        if (address.isAnyLocalAddress() || address.isMulticastAddress()) {
            throw new IllegalArgumentException(address.getHostAddress() + " is not the address of one host");
        }
        Provider provider = chosenProvider();
        Optional<String> owner = provider.deviceWith(address);
        return Device.open(provider, owner.isPresent() ? owner.get() : provider.deviceTowards(address, deadline));
    }

    /** Listens as {@link #listen(InetSocketAddress, int)} does, with a backlog of 1,024. */
    public static Listener listen(InetSocketAddress address) {
        return listen(address, Listener.DEFAULT_BACKLOG);
    }

    /**
     * Opens the device that has an address, or every device for a wildcard, and listens on them. The devices are found as by
     * {@link #openFor(InetAddress, Duration)}. Build each connection's queue pair on {@link ConnectionRequest#device()}.
     * The listener owns the devices: closing it closes them, with all their connections.
     *
     * @throws RdmaException if no device has the address, or its port is taken
     */
    public static Listener listen(InetSocketAddress address, int backlog) {
        ConnectionOwner.checkResolved(address);
        Provider provider = chosenProvider();
        List<Device> opened = new ArrayList<>();
        try {
            for (String name : namesWith(provider, address.getAddress())) {
                opened.add(Device.open(provider, name));
            }
            return Listener.open(address, backlog, opened, true);
        } catch (RuntimeException | Error e) {
            opened.forEach(Device::close);
            throw e;
        }
    }

    /** Listens on one port of several devices that are open already. Closing the listener leaves them open. */
    public static Listener listen(InetSocketAddress address, int backlog, List<Device> devices) {
        return Listener.open(address, backlog, devices, false);
    }

    private static List<String> namesWith(Provider provider, InetAddress address) {
        if (!address.isAnyLocalAddress()) {
            return List.of(provider.deviceWith(address)
                    .orElseThrow(() -> new RdmaException(
                            Reason.UNREACHABLE,
                            "no RDMA device has the address " + address.getHostAddress()
                                    + ". `verbs4j devices` lists the devices and their addresses")));
        }
        List<RdmaException> problems = new ArrayList<>();
        List<String> names = describe(provider, problems).stream()
                .filter(device -> device.supports(Capability.CONNECT_BY_ADDRESS))
                .map(DeviceInfo::name)
                .toList();
        if (names.isEmpty()) {
            throw notFound("found no RDMA device to listen on", problems);
        }
        return names;
    }

    private static String chosenName() {
        String chosen = System.getProperty("verbs4j.device", System.getenv("VERBS4J_DEVICE"));
        return chosen == null ? "" : chosen.strip();
    }

    /** Returns the provider among whose devices an address chooses, or says why it has none. */
    private static Provider chosenProvider() {
        Provider provider = SOFTWARE_DEVICES.contains(chosenName()) ? IbvProvider.SOFTWARE : hardware();
        List<RdmaException> problems = new ArrayList<>();
        try {
            if (!provider.deviceNames().isEmpty()) {
                return provider;
            }
        } catch (RdmaException e) {
            problems.add(e);
        }
        throw notFound("found no RDMA device", problems);
    }

    private static Provider hardware() {
        return NativeSupport.isWindows()
                ? new CombinedProvider(List.of(NdProvider.INSTANCE, WvProvider.INSTANCE))
                : IbvProvider.SYSTEM;
    }

    private static List<DeviceInfo> describe(Provider provider, List<RdmaException> problems) {
        List<DeviceInfo> found = new ArrayList<>();
        try {
            for (String name : provider.deviceNames()) {
                describe(provider, name, found, problems);
            }
        } catch (RdmaException e) {
            problems.add(e);
        }
        return found;
    }

    private static void describe(Provider provider, String name, List<DeviceInfo> found, List<RdmaException> problems) {
        try {
            NativeDevice device = provider.open(name);
            try {
                found.add(device.query());
            } finally {
                Resource.destroy(device);
            }
        } catch (RdmaException e) {
            problems.add(e);
        }
    }

    private static RdmaException notFound(String what, List<RdmaException> problems) {
        StringJoiner message = new StringJoiner(": ").add(what);
        if (!problems.isEmpty()) {
            message.add(problems.stream().map(RdmaException::getMessage).collect(Collectors.joining("; ")));
        }
        String advice = SoftLibrary.isBundled()
                ? ". `verbs4j doctor` checks the host; without a NIC, open \"soft0\" or set VERBS4J_DEVICE=soft0"
                : "";
        return new RdmaException(
                problems.isEmpty() ? Reason.NO_DEVICE : problems.get(0).reason(), message + advice);
    }
}

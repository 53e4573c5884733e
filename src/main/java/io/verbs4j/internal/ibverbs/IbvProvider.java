package io.verbs4j.internal.ibverbs;

import com.sun.jna.Pointer;
import io.verbs4j.internal.ibverbs.Layouts.IbvDevice;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.NativeSupport;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.internal.spi.NativeDevice;
import io.verbs4j.internal.spi.Provider;
import io.verbs4j.model.RdmaException;
import java.io.File;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One implementation of the libibverbs ABI: the system's, or the software device. */
public final class IbvProvider implements Provider {
    public static final IbvProvider SYSTEM = new IbvProvider(
            "ibverbs",
            () -> system("libibverbs.so.1", "libibverbs1 and ibverbs-providers", "libibverbs"),
            () -> system("librdmacm.so.1", "librdmacm1", "librdmacm"));

    public static final IbvProvider SOFTWARE = new IbvProvider("soft", SoftLibrary::get, SoftLibrary::get);

    final String name;
    final DeviceProbe probe = new DeviceProbe();
    final WildcardPorts wildcards = new WildcardPorts(this);

    private final Supplier<SharedLibrary> verbsLoader;
    private final Supplier<SharedLibrary> cmLoader;
    private final CmContexts cmContexts = new CmContexts(this);
    private @Nullable Calls verbs;
    private @Nullable Calls cm;

    private IbvProvider(String name, Supplier<SharedLibrary> verbsLoader, Supplier<SharedLibrary> cmLoader) {
        this.name = name;
        this.verbsLoader = verbsLoader;
        this.cmLoader = cmLoader;
    }

    private static SharedLibrary system(String file, String debianPackages, String fedoraPackage) {
        NativeSupport.require();
        try {
            return new SharedLibrary(file);
        } catch (UnsatisfiedLinkError e) {
            throw new RdmaException(
                    RdmaException.Reason.NO_LIBRARY,
                    "cannot load " + file + ". Install " + debianPackages + " (Debian, Ubuntu) or " + fedoraPackage
                            + " (Fedora, RHEL)",
                    e);
        }
    }

    synchronized Calls verbs() {
        if (verbs == null) {
            verbs = new Calls(verbsLoader.get());
        }
        return verbs;
    }

    synchronized Calls cm() {
        if (cm == null) {
            cm = new Calls(cmLoader.get());
        }
        return cm;
    }

    boolean isSoftware() {
        return this == SOFTWARE;
    }

    static String nameOf(long device) {
        return new Pointer(device).getString(IbvDevice.NAME);
    }

    /** Returns a device's entry in sysfs, which vanishes when its removal begins. */
    static File sysfsEntry(long device) {
        return new File(new Pointer(device).getString(IbvDevice.DEV_PATH));
    }

    @Override
    public List<String> deviceNames() {
        return withDevices(devices -> devices.stream().map(IbvProvider::nameOf).toList());
    }

    @Override
    public NativeDevice open(String deviceName) {
        return withDevices(devices -> {
            for (long device : devices) {
                if (nameOf(device).equals(deviceName)) {
                    return IbvContextDevice.open(this, device);
                }
            }
            throw new RdmaException(RdmaException.Reason.NO_DEVICE, "there is no RDMA device named " + deviceName);
        });
    }

    @Override
    public Optional<String> deviceWith(InetAddress own) {
        return CmRoutes.deviceWith(this, own);
    }

    @Override
    public String deviceTowards(InetAddress peer, long deadline) throws InterruptedException {
        return CmRoutes.deviceTowards(this, peer, deadline);
    }

    /** A device can be opened only while the list that it came in is alive. */
    private <T> T withDevices(Function<List<Long>, T> action) {
        SharedLibrary library = verbs().library;
        int[] count = {0};
        long list = library.callLong("ibv_get_device_list", count);
        if (list == 0) {
            int errno = SharedLibrary.errno();
            if (errno == Errno.ENOSYS && this == SYSTEM) {
                throw new RdmaException(
                        RdmaException.Reason.NO_DEVICE, "the kernel has no RDMA support loaded (module ib_uverbs)");
            }
            throw explained(Errno.failure("ibv_get_device_list", "the " + name + " provider", errno));
        }
        try {
            List<Long> devices = new ArrayList<>();
            for (int i = 0; i < count[0]; i++) {
                devices.add(Calls.pointerAt(list, i * Long.BYTES));
            }
            return action.apply(devices);
        } finally {
            library.callLong("ibv_free_device_list", list);
        }
    }

    /** Adds what the software device has to say about a failure to start. */
    RdmaException explained(RdmaException failure) {
        String detail = isSoftware() ? SoftLibrary.text("softverbs_last_error") : "";
        return detail.isEmpty() ? failure : new RdmaException(failure.reason(), failure.getMessage() + ". " + detail);
    }

    /** Takes note of a context that librdmacm has opened. Those of the software device never delay a removal. */
    void noteCmContext(long context) {
        if (this == SYSTEM) {
            cmContexts.note(context);
        }
    }

    @Override
    public void forgetRemovedDevices() {
        cmContexts.dropRemoved();
    }
}

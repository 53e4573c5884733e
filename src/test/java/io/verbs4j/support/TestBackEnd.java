package io.verbs4j.support;

import com.sun.jna.Function;
import com.sun.jna.NativeLibrary;
import io.verbs4j.Device;
import io.verbs4j.Rdma;
import io.verbs4j.model.PortInfo;
import io.verbs4j.testing.SoftwareDevice;
import java.io.IOException;
import java.net.Inet4Address;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.Stream;

/** What lies beneath the test device: its own counts, and the ways to break it. */
public enum TestBackEnd {
    SOFTWARE("soft") {
        @Override
        public long objects() {
            return SoftwareDevice.objects();
        }

        @Override
        public long pinnedBytes() {
            return SoftwareDevice.pinnedBytes();
        }

        @Override
        public void setPortUp(int index, boolean up) {
            SoftwareDevice.setPortUp(device(index), up);
        }

        @Override
        public void setPresent(int index, boolean present) {
            SoftwareDevice.setPresent(device(index), present);
        }

        @Override
        public void failCall(long n) {
            SoftwareDevice.failCall(n);
        }

        @Override
        public Optional<String> failedCall() {
            return SoftwareDevice.failedCall();
        }
    },

    SOFT_ROCE("rxe"),

    SOFT_IWARP("siw"),

    WINVERBS("winverbs"),
    NETWORK_DIRECT("nd");

    public static final TestBackEnd CURRENT = Stream.of(values())
            .filter(backEnd -> TestDevice.NAME.startsWith(backEnd.prefix))
            .findFirst()
            .orElseThrow();

    private final String prefix;

    TestBackEnd(String prefix) {
        this.prefix = prefix;
    }

    /** Says whether this is a stand-in for a Windows library. */
    public boolean isStandIn() {
        return this == WINVERBS || this == NETWORK_DIRECT;
    }

    /** Calls a stand-in's export for tests. */
    public long hook(String name, long... arguments) {
        return export(name).invokeLong(Arrays.stream(arguments).boxed().toArray());
    }

    private Function export(String name) {
        return NativeLibrary.getInstance(this == WINVERBS ? "winverbs" : "networkdirect")
                .getFunction((this == WINVERBS ? "Wv" : "Nd") + "StandIn" + name);
    }

    /** Returns the name of the first or the second device. */
    public String device(int index) {
        return prefix + index;
    }

    /** Counts the native objects that are alive. This method and the next three ask the stand-in or the kernel, unless overridden. */
    public long objects() throws Exception {
        if (isStandIn()) {
            return hook("References");
        }
        return Stream.of(Guest.resources(device(0)), Guest.resources(device(1)))
                .peek(counts -> counts.remove("ctx")) // librdmacm keeps one of its own
                .flatMap(counts -> counts.values().stream())
                .mapToLong(Integer::longValue)
                .sum();
    }

    public long pinnedBytes() throws IOException {
        if (isStandIn()) {
            return 4096 * hook("LockedPages");
        }
        return 1024 * Guest.status("VmPin");
    }

    public void setPortUp(int index, boolean up) throws Exception {
        if (isStandIn()) {
            hook("SetPort", index, up ? 1 : 0);
            return;
        }
        Guest.run("ip", "link", "set", "net" + index, up ? "up" : "down");
        if (up) {
            awaitAddress(index);
        }
    }

    public void setPresent(int index, boolean present) throws Exception {
        if (isStandIn()) {
            // It fails the devices that are open, and can be opened again at once.
            if (!present) {
                hook("FailDevice", index);
            }
            return;
        }
        if (present) {
            Guest.run("rdma", "link", "add", device(index), "type", prefix, "netdev", "net" + index);
            awaitAddress(index);
        } else {
            Guest.run("rdma", "link", "delete", device(index));
        }
    }

    /** The kernel activates the port and fills its GID table a moment later. */
    private void awaitAddress(int index) throws Exception {
        Eventually.holds("an IPv4 address", () -> {
            try (Device opened = Rdma.open(device(index))) {
                PortInfo port = opened.port(1);
                return port.isActive() && port.address().orElse(null) instanceof Inet4Address;
            }
        });
    }

    public void failCall(long n) {
        if (isStandIn()) {
            hook("FailCall", n);
            return;
        }
        throw new UnsupportedOperationException("the kernel's calls cannot be made to fail");
    }

    public Optional<String> failedCall() {
        if (isStandIn()) {
            return Optional.ofNullable(export("FailedCall").invokeString(new Object[0], false));
        }
        return Optional.empty();
    }
}

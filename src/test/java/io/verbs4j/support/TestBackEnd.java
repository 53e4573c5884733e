package io.verbs4j.support;

import com.sun.jna.Function;
import com.sun.jna.NativeLibrary;
import io.verbs4j.Device;
import io.verbs4j.Rdma;
import io.verbs4j.model.PortInfo;
import io.verbs4j.testing.SoftwareDevice;
import java.io.IOException;
import java.net.Inet4Address;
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

    STAND_IN("winverbs") {
        @Override
        public long objects() {
            return standIn("References").invokeLong(new Object[0]);
        }

        @Override
        public long pinnedBytes() {
            return 4096 * standIn("LockedPages").invokeLong(new Object[0]);
        }

        @Override
        public void setPortUp(int index, boolean up) {
            standIn("SetPort").invokeVoid(new Object[] {(long) index, up ? 1L : 0L});
        }

        /** It fails those that are open, and can be opened again at once. */
        @Override
        public void setPresent(int index, boolean present) {
            if (!present) {
                standIn("FailDevice").invokeVoid(new Object[] {(long) index});
            }
        }

        @Override
        public void failCall(long n) {
            standIn("FailCall").invokeVoid(new Object[] {n});
        }

        @Override
        public Optional<String> failedCall() {
            return Optional.ofNullable(standIn("FailedCall").invokeString(new Object[0], false));
        }
    };

    public static final TestBackEnd CURRENT = Stream.of(values())
            .filter(backEnd -> TestDevice.NAME.startsWith(backEnd.prefix))
            .findFirst()
            .orElseThrow();

    private final String prefix;

    TestBackEnd(String prefix) {
        this.prefix = prefix;
    }

    public static Function standIn(String name) {
        return NativeLibrary.getInstance("winverbs").getFunction("WvStandIn" + name);
    }

    /** Returns the name of the first or the second device. */
    public String device(int index) {
        return prefix + index;
    }

    /** Counts the native objects that are alive. This method and the next three ask the kernel, unless overridden. */
    public long objects() throws Exception {
        return Stream.of(Guest.resources(device(0)), Guest.resources(device(1)))
                .peek(counts -> counts.remove("ctx")) // librdmacm keeps one of its own
                .flatMap(counts -> counts.values().stream())
                .mapToLong(Integer::longValue)
                .sum();
    }

    public long pinnedBytes() throws IOException {
        return 1024 * Guest.status("VmPin");
    }

    public void setPortUp(int index, boolean up) throws Exception {
        Guest.run("ip", "link", "set", "net" + index, up ? "up" : "down");
        if (up) {
            awaitAddress(index);
        }
    }

    public void setPresent(int index, boolean present) throws Exception {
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
        throw new UnsupportedOperationException("the kernel's calls cannot be made to fail");
    }

    public Optional<String> failedCall() {
        return Optional.empty();
    }
}

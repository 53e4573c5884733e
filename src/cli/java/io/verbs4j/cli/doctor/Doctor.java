package io.verbs4j.cli.doctor;

import static io.verbs4j.cli.doctor.Finding.PROMPT;

import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.cli.doctor.Finding.Status;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.PortInfo;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Checks each device step by step, from the kernel's driver to a queue pair, up to the first fault. Use an instance once. */
public final class Doctor {
    private static final String SOFTWARE_DEVICE = "soft0";
    private static final String SOFTWARE_DEVICES = "soft[01]";

    /**
     * What an examination found.
     *
     * @param hardware the hardware devices that work, Soft-RoCE among them
     * @param software the software devices that were tried and work
     */
    public record Diagnosis(List<Finding> findings, List<String> hardware, List<String> software) {
        /** A host that merely has no RDMA hardware is healthy, and so is one with a spare port beside a good one. */
        public boolean healthy() {
            return !hardware.isEmpty()
                    || (!software.isEmpty() && findings.stream().noneMatch(each -> each.status() == Status.PROBLEM));
        }
    }

    private final @Nullable LinuxHost linux;
    private final Library library;
    private final List<Finding> findings = new ArrayList<>();
    private final List<String> hardware = new ArrayList<>();
    private final List<String> software = new ArrayList<>();

    Doctor(@Nullable LinuxHost linux, Library library) {
        this.linux = linux;
        this.library = library;
    }

    /** Examines this host: one device, or all of them if none is named. */
    public static Diagnosis examineThisHost(@Nullable String device) {
        boolean onLinux = System.getProperty("os.name").equals("Linux");
        return new Doctor(onLinux ? new LinuxHost(HostFiles.real()) : null, Library.REAL).examine(device);
    }

    /** Says whether this host has an RDMA adapter, even one that this process cannot open. */
    public static boolean kernelKnowsAdapter() {
        return new LinuxHost(HostFiles.real()).hasAdapter();
    }

    Diagnosis examine(@Nullable String only) {
        if (only != null && only.matches(SOFTWARE_DEVICES)) {
            examineSoftware(only, Status.PROBLEM);
        } else {
            examineHardware(only);
            if (only == null && linux != null) {
                examineSoftware(SOFTWARE_DEVICE, hardware.isEmpty() ? Status.PROBLEM : Status.WARNING);
            }
        }
        return new Diagnosis(List.copyOf(findings), List.copyOf(hardware), List.copyOf(software));
    }

    private void examineHardware(@Nullable String only) {
        Set<String> names = new TreeSet<>(library.hardware());
        if (linux != null) {
            names.addAll(linux.kernelDevices());
            findings.addAll(linux.drivers());
        } else if (names.isEmpty()) {
            findings.add(Finding.problem(
                    "kernel_driver",
                    "system",
                    "it has no RDMA device",
                    "Install the adapter's driver with NetworkDirect, or with WinVerbs"));
        }
        Optional<String> loadFailure = library.loadFailure();
        Status weight = names.isEmpty() ? Status.WARNING : Status.PROBLEM;
        String subject = linux != null ? "libibverbs" : "NetworkDirect or WinVerbs";
        findings.add(loadFailure
                .map(message -> new Finding("library", subject, weight, message, List.of()))
                .orElse(Finding.ok("library", subject, "it loads")));
        if (only != null && !names.contains(only)) {
            findings.add(Finding.problem("device", only, "there is no such device", PROMPT + "verbs4j devices"));
        }
        for (String name : names) {
            if ((only == null || only.equals(name)) && reachable(name) && loadFailure.isEmpty()) {
                examineDevice(name);
            }
        }
        if (linux != null) {
            findings.add(linux.memlock());
            if (hardware.isEmpty()) {
                linux.container().ifPresent(findings::add);
            }
        }
    }

    private boolean reachable(String name) {
        return linux == null || note(linux.access(name));
    }

    /** Records findings, and returns true if none is a problem. */
    private boolean note(List<Finding> more) {
        findings.addAll(more);
        return more.stream().noneMatch(finding -> finding.status() == Status.PROBLEM);
    }

    private void examineDevice(String name) {
        Device opened;
        try {
            opened = library.open(name);
        } catch (RdmaException e) {
            findings.add(cannotOpen(name, e));
            return;
        }
        try (Device device = opened) {
            findings.add(Finding.ok("provider", name, "the library has a provider that opens it"));
            for (PortInfo port : device.info().ports()) {
                Optional<String> netdev =
                        linux == null ? Optional.empty() : linux.networkInterface(name, port.number());
                if (note(new PortCheck(name, port, netdev).findings()) && !hardware.contains(name)) {
                    tryOut(device, port.number());
                    findings.add(Finding.ok("device", name, "it registers memory and makes a queue pair"));
                    hardware.add(name);
                    findings.add(lackOfRc(device).orElseGet(() -> connectionManager(device, port)));
                }
            }
        } catch (RdmaException e) {
            findings.add(Finding.problem(
                    e.reason() == RdmaException.Reason.PIN_LIMIT ? "memlock" : "device", name, e.getMessage()));
        }
    }

    private static Finding cannotOpen(String name, RdmaException failure) {
        // The kernel has it and its node is usable, so only a missing provider hides it from the library.
        if (failure.reason() == RdmaException.Reason.NO_DEVICE) {
            return Finding.problem(
                    "provider",
                    name,
                    "libibverbs has no provider for it",
                    PROMPT + "sudo apt install ibverbs-providers",
                    "On Fedora and RHEL the providers are in libibverbs. Each needs its file in /etc/libibverbs.d");
        }
        boolean denied = failure.reason() == RdmaException.Reason.PERMISSION_DENIED;
        return denied
                ? Finding.problem(
                        "permission",
                        name,
                        "its node's mode allows access, but the system refuses to open it",
                        "Check SELinux, AppArmor, a service's DeviceAllow, and a container's --device")
                : Finding.problem("device", name, failure.getMessage());
    }

    private static void tryOut(Device device, int port) {
        try (ProtectionDomain domain = device.newProtectionDomain()) {
            domain.allocate("doctor", 1, Access.LOCAL_WRITE);
            domain.queuePair(device.newCompletionQueue(2))
                    .type(device.supports(Capability.RELIABLE_CONNECTIONS) ? QueuePairType.RC : QueuePairType.UD)
                    .port(port)
                    .sendDepth(1)
                    .receiveDepth(1)
                    .build();
        }
    }

    private static Optional<Finding> lackOfRc(Device device) {
        return device.supports(Capability.RELIABLE_CONNECTIONS)
                ? Optional.empty()
                : Optional.of(Finding.warning(
                        "transport",
                        device.name(),
                        "it has no RC queue pairs, so only datagrams work: not connections, messages, selftest, pingpong or bw",
                        "On Amazon's EFA, reliable traffic needs its own protocol, through libfabric"));
    }

    private Finding connectionManager(Device device, PortInfo port) {
        String check = "connection_manager";
        if (!device.supports(Capability.CONNECT_BY_ADDRESS)) {
            return Finding.warning(check, device.name(), "it cannot connect by address");
        }
        InetSocketAddress address =
                port.address().map(ip -> new InetSocketAddress(ip, 0)).orElseGet(() -> new InetSocketAddress(0));
        try {
            device.listen(address).close();
            return Finding.ok(check, device.name(), "it can listen for connections");
        } catch (RdmaException e) {
            List<String> fix = linux == null ? List.of() : linux.connectionManagerFix();
            return new Finding(check, device.name(), Status.WARNING, e.getMessage(), fix);
        }
    }

    private void examineSoftware(String name, Status weight) {
        try (Device device = library.open(name)) {
            tryOut(device, 1);
            findings.add(Finding.ok("software_device", name, "it works, between processes of one user on this host"));
            lackOfRc(device).ifPresent(findings::add);
            software.add(name);
        } catch (RdmaException e) {
            findings.add(new Finding("software_device", name, weight, e.getMessage(), List.of()));
        }
    }
}

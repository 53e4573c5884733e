package io.verbs4j.cli.doctor;

import static io.verbs4j.cli.doctor.Finding.PROMPT;
import static io.verbs4j.cli.doctor.Finding.command;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The checks that read sysfs, /proc and /dev. They need no library and no privilege. */
final class LinuxHost {
    private static final String DEVICES = "/sys/class/infiniband";
    private static final String VERBS = "/sys/class/infiniband_verbs";
    private static final String PCI = "/sys/bus/pci/devices";
    private static final String NET = "/sys/class/net";
    private static final String NODES = "/dev/infiniband/";
    private static final String PASS_DEVICES = "Start the container with --device /dev/infiniband";

    private static final int CAP_IPC_LOCK = 14;
    private static final long AMPLE_MEMLOCK = 1L << 30;

    /** The RDMA module that goes with a card's own driver. */
    private static final Map<String, String> RDMA_MODULES = Map.of(
            "mlx5_core", "mlx5_ib",
            "mlx4_core", "mlx4_ib",
            "ice", "irdma",
            "i40e", "irdma",
            "bnxt_en", "bnxt_re",
            "qede", "qedr",
            "cxgb4", "iw_cxgb4");

    private final HostFiles files;

    LinuxHost(HostFiles files) {
        this.files = files;
    }

    List<String> kernelDevices() {
        return files.list(DEVICES);
    }

    /** Counts an InfiniBand card without its driver, but not an Ethernet card that merely could do RDMA. */
    boolean hasAdapter() {
        return !kernelDevices().isEmpty()
                || drivers().stream().anyMatch(each -> each.status() == Finding.Status.PROBLEM);
    }

    /** Says what the kernel has, and which cards have no RDMA driver. */
    List<Finding> drivers() {
        List<Finding> findings = new ArrayList<>();
        files.list(PCI).forEach(card -> idleCard(card).ifPresent(findings::add));
        findings.add(
                kernelDevices().isEmpty()
                        ? noDevice()
                        : Finding.ok("kernel_driver", "kernel", "it has " + String.join(", ", kernelDevices())));
        return findings;
    }

    private Optional<Finding> idleCard(String card) {
        String folder = PCI + "/" + card;
        String driver = files.find(folder + "/uevent", "^DRIVER=(.+)$").orElse("");
        String module = RDMA_MODULES.get(driver);
        // The PCI classes of InfiniBand controllers.
        boolean infiniBand = files.read(folder + "/class").matches("0x(0207|0c06).*");
        if (files.exists(folder + "/infiniband") || (module == null && !infiniBand)) {
            return Optional.empty();
        }
        String fix = module != null ? command("sudo modprobe {}", module) : command("lspci -k -s {}", card);
        return Optional.of(
                infiniBand
                        ? Finding.problem("kernel_driver", card, "this InfiniBand card has no RDMA driver loaded", fix)
                        : Finding.warning(
                                "kernel_driver",
                                card,
                                "this " + driver + " card may support RDMA, but has no RDMA driver loaded",
                                fix));
    }

    private Finding noDevice() {
        String port = files.list(NET).stream()
                .filter(name -> files.read(NET + "/" + name + "/type").equals("1"))
                .filter(name -> files.read(NET + "/" + name + "/operstate").matches("up|unknown"))
                .findFirst()
                .orElse("eth0");
        return Finding.warning(
                "kernel_driver",
                "kernel",
                "it has no RDMA device",
                "Soft-RoCE makes one from any Ethernet interface, and works between hosts"
                        + (inContainer() ? ". Run this outside the container:" : ":"),
                PROMPT + "sudo modprobe rdma_rxe",
                command("sudo rdma link add rxe0 type rxe netdev {}", port));
    }

    /** Follows a kernel device to its node, and stops at the first step that is missing. */
    List<Finding> access(String device) {
        Optional<String> verbs = files.list(VERBS).stream()
                .filter(entry -> files.read(VERBS + "/" + entry + "/ibdev").equals(device))
                .findFirst();
        if (verbs.isEmpty()) {
            return List.of(Finding.problem(
                    "kernel_driver",
                    device,
                    "the kernel does not offer it to programs, which takes the module ib_uverbs",
                    PROMPT + "sudo modprobe ib_uverbs"));
        }
        String node = NODES + verbs.get();
        if (!files.exists(node)) {
            return List.of(Finding.problem(
                    "device_node",
                    device,
                    node + " does not exist",
                    inContainer() ? PASS_DEVICES : PROMPT + "sudo udevadm trigger --subsystem-match=infiniband_verbs"));
        }
        return List.of(
                Finding.ok("device_node", device, node),
                files.canUse(node)
                        ? Finding.ok("permission", device, "this user may use " + node)
                        : forbidden(device, node));
    }

    private Finding forbidden(String device, String node) {
        List<String> fix = new ArrayList<>(List.of(
                "The package rdma-core has udev rules that open it to all users. Until the next boot:",
                command("sudo chmod a+rw {}", node)));
        if (inContainer()) {
            fix.add(PASS_DEVICES + "; a mounted volume does not grant access");
        }
        String message = "this user may not read and write " + node + " (" + files.rights(node) + ")";
        return new Finding("permission", device, Finding.Status.PROBLEM, message, fix);
    }

    /** Says what stands between this user and the kernel's connection manager. */
    List<String> connectionManagerFix() {
        String node = NODES + "rdma_cm";
        if (!files.exists(node)) {
            return List.of(inContainer() ? PASS_DEVICES : PROMPT + "sudo modprobe rdma_ucm");
        }
        return files.canUse(node) ? List.of() : List.of(command("sudo chmod a+rw {}", node));
    }

    /** Returns the network interface behind a port, if there is one. */
    Optional<String> networkInterface(String device, int port) {
        return Stream.of("/ports/" + port + "/gid_attrs/ndevs/0", "/parent")
                .map(file -> files.read(DEVICES + "/" + device + file))
                .filter(name -> !name.isEmpty())
                .findFirst();
    }

    Finding memlock() {
        String limit = files.find("/proc/self/limits", "^Max locked memory +(unlimited|\\d{1,18}) ")
                .orElse("");
        if (limit.equals("unlimited") || mayIgnoreMemlock()) {
            return Finding.ok("memlock", "process", "it may pin any amount of memory");
        }
        if (limit.isEmpty()) {
            return Finding.warning("memlock", "process", "its limit cannot be read from /proc", PROMPT + "ulimit -l");
        }
        long bytes = Long.parseLong(limit);
        String message = "it may pin " + bytes / 1024 + " KiB (ulimit -l)";
        if (bytes >= AMPLE_MEMLOCK) {
            return Finding.ok("memlock", "process", message);
        }
        String[] fix = inContainer()
                ? new String[] {"Start the container with --ulimit memlock=-1"}
                : new String[] {
                    "For logins, add \"* - memlock unlimited\" to /etc/security/limits.conf and log in again",
                    "For a systemd service, set LimitMEMLOCK=infinity"
                };
        return Finding.warning("memlock", "process", message + ", for all its buffers and queues together", fix);
    }

    /** The capability counts only outside a user namespace, where every user id is mapped. */
    private boolean mayIgnoreMemlock() {
        long capabilities = files.find("/proc/self/status", "^CapEff:\\s+([0-9a-f]{16})$")
                .map(mask -> Long.parseUnsignedLong(mask, 16))
                .orElse(0L);
        return (capabilities >>> CAP_IPC_LOCK & 1) != 0
                && files.read("/proc/self/uid_map").matches("(0\\s+0\\s+4294967295)?");
    }

    /** Says what a container needs, to someone who is in one and has no working device. */
    Optional<Finding> container() {
        return inContainer()
                ? Optional.of(
                        Finding.warning(
                                "container",
                                "process",
                                "it runs in a container, which has only the devices and addresses that it is given",
                                PASS_DEVICES + " --ulimit memlock=-1, and --network host for RoCE",
                                "On Kubernetes, request the resource of an RDMA device plugin, and add the capability IPC_LOCK"))
                : Optional.empty();
    }

    private boolean inContainer() {
        return Stream.of("/.dockerenv", "/run/.containerenv", "/run/systemd/container")
                        .anyMatch(files::exists)
                || files.find("/proc/1/cgroup", "(docker|kubepods|lxc)").isPresent();
    }
}

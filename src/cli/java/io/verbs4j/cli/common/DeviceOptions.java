package io.verbs4j.cli.common;

import io.verbs4j.Device;
import io.verbs4j.Rdma;
import io.verbs4j.cli.doctor.Doctor;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.RdmaException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that pick a device, a port and a GID, as a mixin. */
public final class DeviceOptions {
    public static final String DEVICE_HELP =
            "The device. Default: VERBS4J_DEVICE, else the first active hardware device, else soft0 if the host has no NIC.";

    private static final String FALLBACK = "soft0";

    @Option(
            names = {"-d", "--device", "--ib-dev"},
            paramLabel = "NAME",
            description = DEVICE_HELP)
    private @Nullable String name;

    @Option(
            names = {"-i", "--ib-port"},
            paramLabel = "N",
            description = "The device's port, from 1. Default: the first that is active.")
    private @Nullable Integer port;

    @Option(
            names = {"-x", "--gid-index"},
            paramLabel = "N",
            description = "The local GID. Default: a routable RoCE v2 one, if there is one.")
    private @Nullable Integer gidIndex;

    /** Chooses a device, and says so on stderr if that is the software device by default. */
    public DeviceChoice choose(Output output) {
        checkPort(port);
        if (gidIndex != null && (gidIndex < 0 || gidIndex > 255)) {
            throw CommandFailure.usage("--gid-index must be from 0 to 255, not " + gidIndex);
        }
        return new DeviceChoice(name != null ? name : defaultName(output), port, gidIndex);
    }

    public static void checkPort(@Nullable Integer port) {
        if (port != null && (port < 1 || port > 255)) {
            throw CommandFailure.usage("--ib-port must be from 1 to 255, not " + port);
        }
    }

    /** Returns the device that {@code -Dverbs4j.device} or else {@code VERBS4J_DEVICE} names, if any. */
    public static @Nullable String configuredName() {
        String named = System.getProperty("verbs4j.device", System.getenv("VERBS4J_DEVICE"));
        return named == null || named.isBlank() ? null : named;
    }

    /** Returns the device to use when none is named. The software device never stands in for a NIC that is broken. */
    public static String defaultName(Output output) {
        try (Device device = Rdma.open()) {
            return device.name();
        } catch (RdmaException none) {
            List<DeviceInfo> devices = configuredName() == null ? Rdma.devices() : List.of();
            if (devices.isEmpty()
                    || !devices.stream().allMatch(DeviceInfo::isSoftware)
                    || Doctor.kernelKnowsAdapter()) {
                throw none;
            }
            output.notice("This host has no RDMA hardware: using the software device " + FALLBACK
                    + ", whose figures are not a network's.");
            return FALLBACK;
        }
    }
}

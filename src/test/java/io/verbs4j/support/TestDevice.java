package io.verbs4j.support;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.Device;
import io.verbs4j.Rdma;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.GidEntry;
import java.net.InetAddress;
import java.time.Duration;

/** The device that the contract suite runs on: {@code -Dverbs4j.test.device}, or {@code soft0}. */
public final class TestDevice {
    public static final String NAME = System.getProperty("verbs4j.test.device", "soft0");

    /** Long enough for an emulated guest on a busy host. Only a failing test waits this long. */
    public static final Duration PATIENCE = Duration.ofSeconds(30);

    private TestDevice() {}

    public static Device open() {
        return Rdma.open(NAME);
    }

    /** The only way that a test may be skipped. */
    public static void assumeCapability(Device device, Capability capability) {
        assumeTrue(device.supports(capability), () -> device.name() + " lacks " + capability);
    }

    /** Returns the right that the local buffer of a read needs. */
    public static Access readTarget(Device device) {
        return device.supports(Capability.LOCAL_READ_TARGETS) ? Access.LOCAL_WRITE : Access.REMOTE_WRITE;
    }

    /** Says whether the device is iWARP's kind: it connects only by address, and its connections are TCP's. */
    public static boolean isIwarp(Device device) {
        return device.port(1).gids().stream().anyMatch(entry -> entry.type() == GidEntry.Type.IWARP);
    }

    /** Returns the device's own IP address, which is a loopback one outside the test guest. */
    public static InetAddress address(Device device) {
        return device.port(1).address().orElseThrow();
    }

    /** Returns how often to repeat a step: as asked, or a fiftieth of that under emulation. */
    public static int repeats(int count) {
        return TestBackEnd.CURRENT == TestBackEnd.SOFTWARE ? count : count / 50;
    }
}

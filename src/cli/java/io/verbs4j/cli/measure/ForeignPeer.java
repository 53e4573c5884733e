package io.verbs4j.cli.measure;

import io.verbs4j.cli.common.DeviceChoice;
import java.io.IOException;

/**
 * Runs a test whose other end is a stock C tool. It makes a {@link TestEnd}, connects its queue pairs by the tool's
 * handshake, and moves the traffic with a {@link Loop}.
 */
public interface ForeignPeer {
    /**
     * Runs the test in the role that the address gives. The settings have the tool's defaults filled in and a number of
     * iterations, and never ask to verify.
     */
    void run(Settings settings, DeviceChoice device, ControlAddress control, Observer observer)
            throws IOException, InterruptedException;
}

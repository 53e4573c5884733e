package io.verbs4j.cli.doctor;

import io.verbs4j.Device;
import io.verbs4j.Rdma;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.RdmaException;
import java.util.List;
import java.util.Optional;

/** What verbs4j itself can do on this host. Tests put a broken host in its place. */
interface Library {
    Library REAL = new Library() {
        @Override
        public List<String> hardware() {
            return Rdma.devices().stream()
                    .filter(device -> !device.isSoftware())
                    .map(DeviceInfo::name)
                    .toList();
        }

        @Override
        public Device open(String name) {
            return Rdma.open(name);
        }
    };

    /** Returns the names of the hardware devices that open. */
    List<String> hardware();

    Device open(String name);

    /** Says why the system's library cannot be loaded. Asking for a device that cannot exist loads it and no more. */
    default Optional<String> loadFailure() {
        try {
            open("/").close();
            return Optional.empty();
        } catch (RdmaException e) {
            boolean absent =
                    e.reason() == RdmaException.Reason.NO_LIBRARY || e.reason() == RdmaException.Reason.UNSUPPORTED;
            // Only the middle of the message is about the library.
            return absent
                    ? Optional.of(
                            e.getMessage().replaceFirst("^.*?\"/\": ", "").replaceFirst("\\. `verbs4j doctor`.*", ""))
                    : Optional.empty();
        }
    }
}

package io.verbs4j.internal.spi;

import java.util.List;

/** One back end. Thread-safe. Its native libraries are loaded on first use. */
public interface Provider {
    /** Returns the devices present now, or throws an exception that says what is missing. */
    List<String> deviceNames();

    NativeDevice open(String name);

    /** Makes the back end drop whatever it still holds of devices that have gone. Never throws. */
    default void forgetRemovedDevices() {}
}

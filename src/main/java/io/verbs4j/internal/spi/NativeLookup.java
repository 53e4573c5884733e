package io.verbs4j.internal.spi;

import io.verbs4j.model.AddressVector;
import org.jspecify.annotations.Nullable;

/**
 * One question for the UD queue pair behind an address. It holds nothing of its device, so one thread uses it without the
 * device's lock, also after the device's destroy.
 */
public interface NativeLookup extends AutoCloseable {
    /** Where to send. */
    record Answer(AddressVector path, int queuePairNumber, int queueKey) {}

    /** Takes the steps that are due, without blocking. Returns the answer once it has come, or throws if none will. */
    @Nullable
    Answer advance();

    @Override
    void close();
}

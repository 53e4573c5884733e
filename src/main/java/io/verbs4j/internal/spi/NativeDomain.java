package io.verbs4j.internal.spi;

import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import java.util.Set;

/** A protection domain. */
public interface NativeDomain extends NativeObject {
    /** Pins and registers a range. A refusal to pin has the reason {@code PIN_LIMIT}. */
    NativeRegion register(long address, long length, Set<Access> access);

    /** Creates a queue pair in the RESET state, with at least the sizes asked for. */
    NativeQueuePair newQueuePair(QueuePairShape shape);

    NativeSharedQueue newSharedQueue(int depth, int segments);

    /** Creates an address handle, whose {@code handle()} is what a datagram request carries. */
    NativeObject newAddressHandle(AddressVector path);

    NativeWindow newWindow();
}

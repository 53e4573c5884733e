package io.verbs4j.internal.spi;

import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import java.util.Set;

/** A protection domain. */
public interface NativeDomain extends NativeObject {
    /** The length that, at address 0 and on demand, stands for the whole address space. */
    long ADDRESS_SPACE = Long.MAX_VALUE;

    /** Registers a range, and pins it unless it is on demand. A refusal to pin has the reason {@code PIN_LIMIT}. */
    NativeRegion register(long address, long length, Set<Access> access);

    /** Registers part of a dma-buf, whose offsets are then the addresses in requests. Called only with {@code DMA_BUF}. */
    default NativeRegion registerDmaBuf(int descriptor, long offset, long length, Set<Access> access) {
        throw new AssertionError("this device takes no dma-buf");
    }

    /** Creates a queue pair in the RESET state, with at least the sizes asked for. */
    NativeQueuePair newQueuePair(QueuePairShape shape);

    NativeSharedQueue newSharedQueue(int depth, int segments);

    /** Creates an address handle, whose {@code handle()} is what a datagram request carries. */
    NativeObject newAddressHandle(AddressVector path);

    NativeWindow newWindow();
}

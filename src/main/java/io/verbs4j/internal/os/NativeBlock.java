package io.verbs4j.internal.os;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import io.verbs4j.internal.base.Cleanup;
import io.verbs4j.model.RdmaException;
import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Zeroed native memory for structs, aligned to a cache line. The collector frees it, unless {@link #free} has. */
public final class NativeBlock {
    private static final int ALIGNMENT = 64;

    private final ByteBuffer bytes;
    private final long address;
    private final Cleaner.Cleanable cleanable;

    public NativeBlock(long size) {
        int length = Math.toIntExact(size);
        long base = Native.malloc(size + ALIGNMENT);
        if (base == 0) {
            throw new RdmaException(
                    RdmaException.Reason.OUT_OF_RESOURCES,
                    "malloc failed for " + size + " bytes. Lower the depths of queues, or check the free memory");
        }
        try {
            new Pointer(base).clear(size + ALIGNMENT);
            address = (base + ALIGNMENT - 1) & -ALIGNMENT;
            bytes = new Pointer(address).getByteBuffer(0, length).order(ByteOrder.nativeOrder());
            cleanable = Cleanup.register(bytes, new Release(base));
        } catch (RuntimeException | Error e) {
            Native.free(base);
            throw e;
        }
    }

    private record Release(long base) implements Runnable {
        @Override
        public void run() {
            Native.free(base);
        }
    }

    public ByteBuffer bytes() {
        return bytes;
    }

    /** Returns the address, which is valid only while {@link #bytes()} is reachable. */
    public long address() {
        return address;
    }

    /** Frees the memory now, unless that has been done. The caller ensures that nobody uses it, now or later. */
    public void free() {
        cleanable.clean();
    }
}

package io.verbs4j.internal.os;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Zeroed native memory for structs, aligned to a cache line. The collector frees it, so access can never crash. */
public final class NativeBlock {
    private static final int ALIGNMENT = 64;

    private final ByteBuffer bytes;
    private final long address;

    public NativeBlock(long size) {
        bytes = ByteBuffer.allocateDirect(Math.toIntExact(size + 2 * ALIGNMENT))
                .alignedSlice(ALIGNMENT)
                .order(ByteOrder.nativeOrder());
        address = Pointer.nativeValue(Native.getDirectBufferPointer(bytes));
    }

    public ByteBuffer bytes() {
        return bytes;
    }

    /** Returns the address, which is valid only while {@link #bytes()} is reachable. */
    public long address() {
        return address;
    }
}

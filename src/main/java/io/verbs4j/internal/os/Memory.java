package io.verbs4j.internal.os;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A range of native memory of any size, reached through direct byte buffers. A buffer cannot be revoked on Java 17, so
 * pages of our own stay mapped until the collector has found every buffer over them unreachable. Thread-safe.
 */
public final class Memory {
    /** Windows start 1 GiB apart and are up to 2 GiB long, so any range of up to 1 GiB lies within one. */
    private static final int WINDOW_SHIFT = 30;

    private static final long WINDOW_MASK = (1L << WINDOW_SHIFT) - 1;
    private static final Cleaner CLEANER = Cleaner.create();

    private final long address;
    private final long size;
    private final ByteBuffer[] windows;
    private final boolean owned;

    private Memory(long address, long size, @Nullable ByteBuffer source, boolean owned) {
        this.address = address;
        this.size = size;
        this.owned = owned;
        windows = new ByteBuffer[Math.toIntExact((size >>> WINDOW_SHIFT) + 1)];
        for (int i = 0; i < windows.length; i++) {
            long start = (long) i << WINDOW_SHIFT;
            int length = (int) Math.min(size - start, Integer.MAX_VALUE);
            ByteBuffer window = source == null
                    ? new Pointer(address).getByteBuffer(start, length)
                    : source.slice((int) start, length);
            windows[i] = window.order(ByteOrder.LITTLE_ENDIAN);
        }
    }

    /** Maps zeroed pages, with an inaccessible page on each side if asked. */
    public static Memory allocate(long size, boolean guarded) {
        Pages pages = Pages.system();
        long guard = guarded ? pages.pageSize() : 0;
        long total = pages.charge(0, size) + 2 * guard;
        long base = pages.map(total);
        Memory memory;
        try {
            if (guarded) {
                pages.forbid(base, guard);
                pages.forbid(base + total - guard, guard);
            }
            memory = new Memory(base + guard, size, null, true);
        } catch (RuntimeException | Error e) {
            pages.unmap(base, total);
            throw e;
        }
        AtomicInteger reachable = new AtomicInteger(memory.windows.length);
        for (ByteBuffer window : memory.windows) {
            CLEANER.register(window, () -> {
                if (reachable.decrementAndGet() == 0) {
                    pages.unmap(base, total);
                }
            });
        }
        return memory;
    }

    /** Covers the remaining bytes of a direct buffer, and keeps it reachable. */
    public static Memory of(ByteBuffer buffer) {
        ByteBuffer slice = buffer.slice();
        return new Memory(Pointer.nativeValue(Native.getDirectBufferPointer(slice)), slice.capacity(), slice, false);
    }

    /** Covers memory that the caller vouches for. */
    public static Memory trusting(long address, long size) {
        return new Memory(address, size, null, false);
    }

    public long address() {
        return address;
    }

    public long size() {
        return size;
    }

    public boolean isReadOnly() {
        return windows[0].isReadOnly();
    }

    /** Returns the little-endian buffer in which {@link #index} finds an offset. Use absolute access only. */
    public ByteBuffer window(long offset) {
        return windows[(int) (offset >>> WINDOW_SHIFT)];
    }

    public static int index(long offset) {
        return (int) (offset & WINDOW_MASK);
    }

    /** Returns a new little-endian view of a range that lies within this memory. */
    public ByteBuffer view(long offset, long length) {
        ByteBuffer window = window(offset);
        if (length > window.capacity() - index(offset)) {
            throw new IllegalArgumentException(
                    "one ByteBuffer cannot cover these " + length + " bytes; take views of at most 1 GiB");
        }
        return window.slice(index(offset), (int) length).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Gives pages of our own back to the system; views read zeros from now on. Leaves a caller's memory alone. */
    public void drop() {
        if (owned) {
            Pages pages = Pages.system();
            pages.drop(address, pages.charge(0, size));
            Reference.reachabilityFence(this);
        }
    }
}

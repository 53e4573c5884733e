package io.verbs4j.internal.os;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A range of native memory of any size, reached through direct byte buffers. A buffer cannot be revoked on Java 17, so
 * pages of our own that were {@linkplain #share shared} stay mapped until the collector has found every buffer over them
 * unreachable. Thread-safe.
 */
public final class Memory {
    /** Windows start 1 GiB apart and are up to 2 GiB long, so any range of up to 1 GiB lies within one. */
    private static final int WINDOW_SHIFT = 30;

    private static final long WINDOW_MASK = (1L << WINDOW_SHIFT) - 1;
    /** The most that a {@code MemorySegment} gives as one buffer. */
    private static final int LONGEST_WINDOW = Integer.MAX_VALUE - 8;

    private static final byte[] ZEROS = new byte[8192];

    /** Takes the place of each window of freed memory. Any access to it is out of bounds. */
    private static final ByteBuffer FREED = ByteBuffer.allocateDirect(0).order(ByteOrder.LITTLE_ENDIAN);

    private final long address;
    private final long size;
    private final ByteBuffer[] windows;
    private final @Nullable Mapping mapping;
    private volatile boolean shared;

    /** The {@code MemorySegment} that this covers, if any, until it is freed. */
    private volatile @Nullable Object segment;

    private interface Slicer {
        ByteBuffer slice(long start, int length);
    }

    private Memory(long address, long size, Slicer slicer, @Nullable Mapping mapping) {
        this.address = address;
        this.size = size;
        this.mapping = mapping;
        windows = new ByteBuffer[Math.toIntExact((size >>> WINDOW_SHIFT) + 1)];
        for (int i = 0; i < windows.length; i++) {
            long start = (long) i << WINDOW_SHIFT;
            windows[i] = slicer.slice(start, (int) Math.min(size - start, LONGEST_WINDOW))
                    .order(ByteOrder.LITTLE_ENDIAN);
        }
    }

    private Memory(long address, long size) {
        this.address = address;
        this.size = size;
        mapping = null;
        windows = new ByteBuffer[0];
    }

    /** Stands for addresses that only a device can use. It has no windows and no views. */
    public static Memory deviceOnly(long address, long size) {
        return new Memory(address, size);
    }

    /** Maps a range of a file. Changes reach the file. */
    public static Memory map(File file, long offset, long size, boolean writable) throws IOException {
        long skipped = offset % FilePages.ALIGNMENT;
        try {
            return over(Mapping.map(file, offset - skipped, skipped + size, writable), skipped, size, writable);
        } catch (UncheckedIOException e) {
            throw e.getCause();
        }
    }

    private static Memory over(Mapping mapping, long skipped, long size, boolean writable) {
        try {
            Pointer first = new Pointer(mapping.address() + skipped);
            // The collector watches the writable buffers, which every read-only copy and slice keeps reachable.
            List<ByteBuffer> roots = new ArrayList<>();
            Slicer slicer = (start, length) -> {
                ByteBuffer root = first.getByteBuffer(start, length);
                roots.add(root);
                return writable ? root : root.asReadOnlyBuffer();
            };
            Memory memory = new Memory(Pointer.nativeValue(first), size, slicer, mapping);
            mapping.unmapWhenUnreachable(roots.toArray());
            return memory;
        } catch (RuntimeException | Error e) {
            mapping.unmap();
            throw e;
        }
    }

    /** Covers a native {@code MemorySegment}, and keeps it reachable. Each access checks its arena. */
    public static Memory ofSegment(Object segment) {
        Memory memory = new Memory(
                Arenas.address(segment),
                Arenas.size(segment),
                (start, length) -> Arenas.buffer(segment, start, length),
                null);
        memory.segment = segment;
        return memory;
    }

    /** Returns all of this memory as a {@code MemorySegment}, which it {@linkplain #share shares}. */
    public Object asSegment() {
        if (windows.length == 0) {
            throw new IllegalStateException("only a device can reach this memory");
        }
        Object source = segment;
        if (source != null) {
            return source;
        }
        share();
        return windows[0].capacity() == size
                ? Arenas.segmentOf(view(0, size))
                : Arenas.segmentKeeping(windows.clone(), address, size, isReadOnly());
    }

    /** Maps zeroed pages, with an inaccessible page on each side if asked. */
    public static Memory allocate(long size, boolean guarded) {
        return over(Mapping.map(size, guarded), 0, size, true);
    }

    /** Covers the remaining bytes of a direct buffer, and keeps it reachable. */
    public static Memory of(ByteBuffer buffer) {
        ByteBuffer slice = buffer.slice();
        return new Memory(
                Pointer.nativeValue(Native.getDirectBufferPointer(slice)),
                slice.capacity(),
                (start, length) -> slice.slice((int) start, length),
                null);
    }

    /** Covers memory that the caller vouches for. */
    public static Memory trusting(long address, long size) {
        return new Memory(address, size, new Pointer(address)::getByteBuffer, null);
    }

    public long address() {
        return address;
    }

    public long size() {
        return size;
    }

    public boolean isDeviceOnly() {
        return windows.length == 0;
    }

    public boolean isReadOnly() {
        return !isDeviceOnly() && windows[0].isReadOnly();
    }

    /** Returns the little-endian buffer in which {@link #index} finds an offset. Use absolute access only. */
    public ByteBuffer window(long offset) {
        return windows[(int) (offset >>> WINDOW_SHIFT)];
    }

    public static int index(long offset) {
        return (int) (offset & WINDOW_MASK);
    }

    /** Returns a new little-endian view of a range that lies within this memory, which it {@linkplain #share shares}. */
    public ByteBuffer view(long offset, long length) {
        share();
        ByteBuffer window = window(offset);
        if (length > window.capacity() - index(offset)) {
            throw new IllegalArgumentException(
                    "one ByteBuffer cannot cover these " + length + " bytes; take views of at most 1 GiB");
        }
        return window.slice(index(offset), (int) length).order(ByteOrder.LITTLE_ENDIAN);
    }

    /**
     * Returns a view of at most 1 GiB that no other view derives from, so that the collector can tell when it and its
     * slices are gone. It does not keep the pages mapped; the caller must.
     */
    public ByteBuffer detachedView(long offset, long length) {
        return new Pointer(address).getByteBuffer(offset, length);
    }

    /** Fills a range of at most 1 GiB with zeros. */
    public void clear(long offset, int length) {
        ByteBuffer window = window(offset);
        int index = index(offset);
        for (int done = 0; done < length; done += ZEROS.length) {
            window.put(index + done, ZEROS, 0, Math.min(ZEROS.length, length - done));
        }
    }

    /** Says whether {@link #free} may unmap the pages. */
    public boolean isOwn() {
        return mapping != null;
    }

    /**
     * Announces a view or an access whose end nobody will report, so that {@link #free} leaves the unmapping to the
     * collector. The caller must check afterwards that the memory has not been freed, or keep it from being so.
     */
    public void share() {
        if (!shared) {
            shared = true;
        }
    }

    /**
     * Gives pages of our own back to the system, and lets go of a caller's buffer. Views of our own pages read zeros from
     * now on. It can be repeated.
     *
     * @param inUse whether the pages must stay mapped for as long as this object is reachable
     */
    public void free(boolean inUse) {
        if (mapping != null) {
            if (inUse || shared) {
                mapping.dropPages();
            } else {
                mapping.unmap();
            }
        }
        if (!inUse) {
            // Queues keep stale references to closed buffers, which must not keep the memory.
            Arrays.fill(windows, FREED);
            segment = null;
        }
    }
}

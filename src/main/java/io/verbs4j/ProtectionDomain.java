package io.verbs4j;

import io.verbs4j.internal.base.CheckedMode;
import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.ledger.Origin;
import io.verbs4j.internal.ledger.Pin;
import io.verbs4j.internal.os.Arenas;
import io.verbs4j.internal.os.Memory;
import io.verbs4j.internal.os.Pages;
import io.verbs4j.internal.rules.Ranges;
import io.verbs4j.internal.spi.NativeDomain;
import io.verbs4j.internal.spi.NativeRegion;
import io.verbs4j.internal.spi.OnDemandUse;
import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.Limit;
import io.verbs4j.model.PinnedRegion;
import io.verbs4j.model.QueuePairType;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A protection domain ({@code ibv_pd}): its queue pairs can use its memory, and no other. It belongs to its device, and
 * closing it closes everything made from it. Thread-safe.
 */
public final class ProtectionDomain extends Resource {
    private static final String UNNAMED = "unnamed";

    final NativeDomain domain;
    final WindowBindings windows = new WindowBindings();

    private final Device device;

    ProtectionDomain(Device device) {
        super(device.context, Kind.DOMAIN);
        this.device = device;
        domain = context.device.newDomain();
        dependOn(device);
    }

    /** Returns the device. */
    public Device device() {
        return device;
    }

    /** Allocates zeroed, page-aligned memory and registers it ({@code ibv_reg_mr}). */
    public MemoryRegion allocate(long size, Access... access) {
        return allocate(UNNAMED, size, access);
    }

    /** Allocates and registers memory under a name, which errors and leak reports show. */
    public MemoryRegion allocate(String name, long size, Access... access) {
        return allocate(name, size, rights(access), new Origin(), null);
    }

    MemoryRegion allocate(String name, long size, Set<Access> rights, Origin origin, @Nullable BufferPool pool) {
        Objects.requireNonNull(name);
        checkSize(size);
        checkOpen();
        Headroom.requireDeepStack();
        Headroom.requireHeap();
        Memory memory = Memory.allocate(size, CheckedMode.ON);
        if (pool != null) {
            Pages.system().preferHuge(memory.address(), size);
        }
        return register(name, memory, rights, origin, pool);
    }

    /**
     * Registers the remaining bytes of a direct buffer ({@code ibv_reg_mr}). The region keeps the buffer from being
     * collected until it is closed. If the buffer is an {@code Arena}'s, the arena's close also closes the region.
     *
     * @throws IllegalArgumentException if the buffer is on the heap, or its arena is closed
     */
    public MemoryRegion register(ByteBuffer buffer, Access... access) {
        return register(UNNAMED, buffer, access);
    }

    /** Registers a direct buffer under a name, which errors and leak reports show. */
    public MemoryRegion register(String name, ByteBuffer buffer, Access... access) {
        if (!buffer.isDirect()) {
            throw new IllegalArgumentException(
                    "a heap buffer moves and cannot be registered; use ByteBuffer.allocateDirect, or allocate() here");
        }
        checkSize(buffer.remaining());
        Arenas.checkAlive(buffer);
        return closedWithArena(register(name, Memory.of(buffer), rights(access), new Origin(), null), buffer);
    }

    /**
     * Registers a native {@code java.lang.foreign.MemorySegment} of any size, on Java 22 and later. The parameter is an
     * {@code Object} since the library also runs on Java 17. The registration never outlasts the arena: the region keeps an
     * automatic arena alive, and the close of any other closes the region.
     *
     * @throws IllegalArgumentException if it is no native segment, or its arena is closed
     */
    public MemoryRegion registerSegment(String name, Object segment, Access... access) {
        ByteBuffer ofArena = Arenas.checkSegment(segment);
        checkSize(Arenas.size(segment));
        return closedWithArena(register(name, Memory.ofSegment(segment), rights(access), new Origin(), null), ofArena);
    }

    /** Maps and registers a whole file, of any size; see {@link #registerFile(Path, long, long, Access...)}. */
    public MemoryRegion registerFile(Path file, Access... access) throws IOException {
        return registerFile(file, 0, Files.size(file), access);
    }

    /**
     * Maps and registers a range of a file, under the file's name. The mapping is read-only unless a right allows writing, and
     * then changes reach the file. The close unmaps it; a view that was taken earlier goes on showing the file. Linux 6.5 and
     * later let a NIC write only to files in memory (tmpfs, hugetlbfs).
     *
     * @throws IllegalArgumentException if the range is empty, or not within the file
     */
    public MemoryRegion registerFile(Path file, long offset, long size, Access... access) throws IOException {
        BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
        if (!attributes.isRegularFile()) {
            throw new IOException(file + " is not a regular file");
        }
        if (size < 1 || !Ranges.fits(offset, size, attributes.size())) {
            throw new IllegalArgumentException("cannot register " + size + " bytes at offset " + offset + " of " + file
                    + ", which has " + attributes.size());
        }
        checkSize(size);
        checkOpen();
        Set<Access> rights = rights(access);
        Origin origin = new Origin();
        Memory memory = Memory.map(file.toFile(), offset, size, rights.contains(Access.LOCAL_WRITE));
        return register(String.valueOf(file.getFileName()), memory, rights, origin, null);
    }

    private static MemoryRegion closedWithArena(MemoryRegion region, ByteBuffer buffer) {
        try {
            Arenas.whenClosed(buffer, closerOf(new WeakReference<>(region)));
        } catch (RuntimeException | Error e) {
            region.close();
            throw e;
        }
        return region;
    }

    /** An arena keeps its actions for life, so they must not keep a region that was closed long before. */
    private static Runnable closerOf(WeakReference<MemoryRegion> reference) {
        return () -> {
            MemoryRegion region = reference.get();
            if (region != null) {
                // No wait for sends: the arena may have freed the memory already.
                region.closeNow();
            }
        };
    }

    /**
     * Registers any range ({@code ibv_reg_mr}). The caller must keep it mapped, and writable if it is written, for as
     * long as the region or a view of it is used. Otherwise the JVM may crash.
     */
    public MemoryRegion unsafeRegister(String name, long address, long size, Access... access) {
        checkSize(size);
        if (address <= 0 || address + size < 0) {
            throw new IllegalArgumentException(
                    size + " bytes at 0x" + Long.toHexString(address) + " are no valid range");
        }
        return register(name, Memory.trusting(address, size), rights(access), new Origin(), null);
    }

    /**
     * Registers part of a dma-buf, which is how a GPU's memory is registered ({@code ibv_reg_dmabuf_mr}). The kernel keeps
     * the dma-buf, so the descriptor can be closed afterwards. Only requests and peers reach the region; the CPU does not.
     * It needs {@link Capability#DMA_BUF}; see also {@link Capability#DMA_BUF_TARGETS}.
     *
     * @param descriptor the file descriptor that the memory's driver has exported
     */
    public MemoryRegion registerDmaBuf(String name, int descriptor, long offset, long length, Access... access) {
        context.require(Capability.DMA_BUF);
        checkSize(length);
        if (descriptor < 0 || offset < 0 || offset + length < 0) {
            throw new IllegalArgumentException(
                    length + " bytes at offset " + offset + " of descriptor " + descriptor + " are no valid range");
        }
        Set<Access> rights = rights(access);
        if (rights.contains(Access.WINDOW_BIND) || rights.contains(Access.ON_DEMAND)) {
            throw new IllegalArgumentException("a dma-buf can have neither WINDOW_BIND nor ON_DEMAND");
        }
        Memory memory = Memory.deviceOnly(offset, length);
        Pin entry = new Pin(
                PinnedRegion.Kind.DMA_BUF,
                Objects.requireNonNull(name),
                device.name(),
                memory,
                Collections.unmodifiableSet(rights),
                new Origin());
        Headroom.requireDeepStack();
        return start(
                new MemoryRegion(this, memory, entry, false),
                null,
                () -> domain.registerDmaBuf(descriptor, offset, length, rights));
    }

    /**
     * Registers the whole address space on demand, as one implicit region. The offsets of its buffer are addresses, and
     * only requests can use it. Nothing checks those addresses: a wrong one corrupts the JVM, and with a remote right a
     * peer reaches all of the process, the Java heap included. It needs {@link Capability#IMPLICIT_REGIONS}.
     */
    public MemoryRegion unsafeRegisterAddressSpace(String name, Access... access) {
        context.require(Capability.IMPLICIT_REGIONS);
        Set<Access> rights = rights(access);
        rights.add(Access.ON_DEMAND);
        return register(name, Memory.deviceOnly(0, NativeDomain.ADDRESS_SPACE), rights, new Origin(), null);
    }

    private void checkSize(long size) {
        // The second bound is the most that a process can address.
        long largest = Math.min(context.info.limit(Limit.REGION_SIZE), 1L << 47);
        if (size < 1 || size > largest) {
            throw new IllegalArgumentException(
                    "a region's size must be from 1 to " + largest + " bytes on " + device.name() + ", not " + size);
        }
    }

    /** Returns the rights with those that they imply. */
    static Set<Access> rights(Access... access) {
        Set<Access> rights = EnumSet.noneOf(Access.class);
        Collections.addAll(rights, access);
        if (rights.contains(Access.REMOTE_WRITE) || rights.contains(Access.REMOTE_ATOMIC)) {
            rights.add(Access.LOCAL_WRITE);
        }
        return rights;
    }

    /**
     * Registers memory, which it frees if that fails.
     *
     * @param owner the pool, slab or queue that the region belongs to, or null for the application's own
     */
    MemoryRegion register(String name, Memory memory, Set<Access> rights, Origin origin, @Nullable Resource owner) {
        MemoryRegion region;
        Supplier<NativeRegion> call;
        try {
            Headroom.requireDeepStack();
            Objects.requireNonNull(name);
            if (memory.isReadOnly() && rights.contains(Access.LOCAL_WRITE)) {
                throw new IllegalArgumentException("a read-only buffer cannot be registered with " + rights);
            }
            checkRights(rights);
            PinnedRegion.Kind kind =
                    rights.contains(Access.ON_DEMAND) ? PinnedRegion.Kind.ON_DEMAND : PinnedRegion.Kind.PINNED;
            Pin entry = new Pin(kind, name, device.name(), memory, Collections.unmodifiableSet(rights), origin);
            call = () -> domain.register(memory.address(), memory.size(), rights);
            region = new MemoryRegion(this, memory, entry, owner != null);
        } catch (RuntimeException | Error e) {
            memory.free(false);
            throw e;
        }
        return start(region, owner, call);
    }

    /** Throws if the device cannot give a region these rights. */
    void checkRights(Set<Access> rights) {
        if (rights.contains(Access.ON_DEMAND)) {
            context.require(Capability.ON_DEMAND_PAGING);
            if (rights.contains(Access.REMOTE_ATOMIC)) {
                context.requireOnDemand(QueuePairType.RC, OnDemandUse.ATOMICS);
            }
        }
    }

    /** Makes a region part of the domain and registers it, or closes it. */
    private MemoryRegion start(MemoryRegion region, @Nullable Resource owner, Supplier<NativeRegion> call) {
        try {
            run(() -> {
                region.dependOn(this);
                if (owner != null) {
                    owner.checkOpen();
                    region.dependOn(owner);
                }
            });
            region.register(call);
            return region;
        } catch (RuntimeException | Error e) {
            // The application never got it, so it is no leak.
            region.closedItself = true;
            try {
                region.end(Ending.CLOSED);
            } catch (RuntimeException second) {
                e.addSuppressed(second);
            }
            throw e;
        }
    }

    /** Starts building a pool of registered buffers whose slabs take at most {@code maxBytes}. */
    public BufferPool.Builder bufferPool(long maxBytes) {
        return new BufferPool.Builder(this, maxBytes);
    }

    /** Starts building a queue pair whose sends and receives complete on one queue. */
    public QueuePairBuilder queuePair(CompletionQueue completions) {
        return new QueuePairBuilder(this, completions);
    }

    /** Starts building a shared receive queue whose receives complete on a queue. */
    public SharedReceiveQueue.Builder sharedReceiveQueue(CompletionQueue completions) {
        return new SharedReceiveQueue.Builder(this, completions);
    }

    /**
     * Creates the address of a UD queue pair from every field of its path ({@code ibv_create_ah}). {@link
     * QueuePair#newAddressHandle(Endpoint)} is the short way.
     */
    public AddressHandle newAddressHandle(AddressVector path, int queuePairNumber, int queueKey) {
        context.require(Capability.DATAGRAMS);
        Endpoint peer = Endpoint.builder(queuePairNumber).queueKey(queueKey).build();
        return control(() -> new AddressHandle(this, path, peer));
    }

    /** Creates a type 2 memory window ({@code ibv_alloc_mw}), for {@link SendQueue#bind}. */
    public MemoryWindow newMemoryWindow() {
        context.require(Capability.MEMORY_WINDOWS);
        return control(() -> new MemoryWindow(this));
    }

    /**
     * Returns the {@code ibv_pd} or {@code IWVProtectionDomain} pointer. It is valid until the close, and must not be
     * freed.
     */
    public long unsafeHandle() {
        return control(domain::handle);
    }

    @Override
    void release(Ending why) {
        destroy(domain);
    }

    @Override
    public String toString() {
        return "protection domain on " + device.name();
    }
}

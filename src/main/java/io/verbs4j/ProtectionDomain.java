package io.verbs4j;

import io.verbs4j.internal.base.CheckedMode;
import io.verbs4j.internal.ledger.Ledger;
import io.verbs4j.internal.ledger.Origin;
import io.verbs4j.internal.ledger.Pin;
import io.verbs4j.internal.os.Memory;
import io.verbs4j.internal.spi.NativeDomain;
import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.Limit;
import io.verbs4j.model.RdmaException;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Objects;
import java.util.Set;

/**
 * A protection domain ({@code ibv_pd}): its queue pairs can use its memory, and no other. It belongs to its device, and
 * closing it closes everything made from it. Thread-safe.
 */
public final class ProtectionDomain extends Resource {
    private static final String UNNAMED = "unnamed";

    final NativeDomain domain;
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
        return allocate(name, size, new Origin(), access);
    }

    MemoryRegion allocate(String name, long size, Origin origin, Access... access) {
        checkSize(size);
        checkOpen();
        Memory memory = Memory.allocate(size, CheckedMode.ON);
        try {
            return register(name, memory, origin, access);
        } catch (RuntimeException | Error e) {
            memory.drop();
            throw e;
        }
    }

    /**
     * Registers the remaining bytes of a direct buffer ({@code ibv_reg_mr}). The region keeps the buffer from being
     * collected. It must not be freed explicitly, by an arena or a pool, before the region is closed.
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
        return register(name, Memory.of(buffer), new Origin(), access);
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
        return register(name, Memory.trusting(address, size), new Origin(), access);
    }

    private void checkSize(long size) {
        // The second bound is the most that a process can address.
        long largest = Math.min(context.info.limit(Limit.REGION_SIZE), 1L << 47);
        if (size < 1 || size > largest) {
            throw new IllegalArgumentException(
                    "a region's size must be from 1 to " + largest + " bytes on " + device.name() + ", not " + size);
        }
    }

    private MemoryRegion register(String name, Memory memory, Origin origin, Access... access) {
        Objects.requireNonNull(name);
        Set<Access> rights = EnumSet.noneOf(Access.class);
        Collections.addAll(rights, access);
        if (rights.contains(Access.REMOTE_WRITE) || rights.contains(Access.REMOTE_ATOMIC)) {
            rights.add(Access.LOCAL_WRITE);
        }
        if (memory.isReadOnly() && rights.contains(Access.LOCAL_WRITE)) {
            throw new IllegalArgumentException("a read-only buffer cannot be registered with " + rights);
        }
        Pin entry = new Pin(name, device.name(), memory, Collections.unmodifiableSet(rights), origin);
        Ledger.reserve(entry, context, memory);
        MemoryRegion region;
        try {
            region = control(() -> new MemoryRegion(this, memory, entry));
        } catch (RuntimeException | Error e) {
            Ledger.remove(entry);
            if (e instanceof RdmaException refused) {
                throw Ledger.explain(entry, refused);
            }
            throw e;
        }
        Ledger.confirm(entry);
        return region;
    }

    /** Starts building a pool of registered buffers that pins at most {@code maxBytes}. */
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

    /** Returns the {@code ibv_pd} or {@code IWVProtectionDomain} pointer. It is valid until the close, and must not be freed. */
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

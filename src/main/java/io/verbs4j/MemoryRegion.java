package io.verbs4j;

import io.verbs4j.internal.ledger.Ledger;
import io.verbs4j.internal.ledger.Pin;
import io.verbs4j.internal.os.Memory;
import io.verbs4j.internal.spi.NativeRegion;
import io.verbs4j.model.Access;
import java.util.Set;

/**
 * Pinned, registered memory ({@code ibv_mr}). It belongs to its protection domain. Thread-safe.
 *
 * <p>Closing deregisters at once, whatever is in flight: afterwards no device or peer touches the pages, and requests
 * still posted on them fail. Windows last bound to the region are closed with it. Memory that the library allocated is
 * given back, and a view that was taken earlier reads zeros.
 */
public final class MemoryRegion extends Resource {
    final NativeRegion region;
    final ProtectionDomain domain;
    final Memory memory;
    final Pin entry;
    final int localKey;
    final boolean writable;

    /** Whether a pool owns it. */
    boolean slab;

    private final RegisteredBuffer buffer;
    private boolean deregistered;
    private volatile boolean accessible = true;

    MemoryRegion(ProtectionDomain domain, Memory memory, Pin entry) {
        super(domain.context, Kind.REGION);
        this.domain = domain;
        this.memory = memory;
        this.entry = entry;
        region = domain.domain.register(memory.address(), memory.size(), entry.access());
        localKey = region.localKey();
        writable = entry.access().contains(Access.LOCAL_WRITE);
        buffer = new RegisteredBuffer(this, 0, memory.size(), null, (char) 0);
        dependOn(domain);
    }

    /** Returns the whole region as a buffer. Closing either closes both. */
    public RegisteredBuffer buffer() {
        return buffer;
    }

    /** Returns the name given at registration. */
    public String name() {
        return entry.name();
    }

    /** Returns the length in bytes. */
    public long length() {
        return memory.size();
    }

    /** Returns the bytes that the registration is charged: the whole pages that it touches. */
    public long pinnedBytes() {
        return entry.pinnedBytes();
    }

    /** Returns the rights, with those that others imply. */
    public Set<Access> access() {
        return entry.access();
    }

    /** Returns the local key (lkey), unsigned. */
    public int localKey() {
        return localKey;
    }

    /** Returns the remote key (rkey), unsigned. */
    public int remoteKey() {
        return region.remoteKey();
    }

    /** Returns the {@code ibv_mr} pointer, or the local key on Windows. It is valid until the close, and must not be freed. */
    public long unsafeHandle() {
        return control(region::handle);
    }

    /** Says whether the application may still touch the memory, which it may for a while after a removal. */
    boolean isAccessible() {
        return accessible;
    }

    @Override
    void release(Ending why) {
        buffer.stopPosting();
        MemoryWindow.destroyParent(this, region, domain);
        deregistered = true;
        Ledger.remove(entry);
    }

    @Override
    void discard() {
        accessible = false;
        if (deregistered) {
            memory.drop();
        }
    }

    @Override
    public String toString() {
        return "memory region \"" + name() + "\" of " + length() + " bytes on " + context.info.name();
    }
}

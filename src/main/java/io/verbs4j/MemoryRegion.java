package io.verbs4j;

import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.ledger.Ledger;
import io.verbs4j.internal.ledger.Pin;
import io.verbs4j.internal.ledger.Recorder;
import io.verbs4j.internal.ledger.Site;
import io.verbs4j.internal.os.Arenas;
import io.verbs4j.internal.os.Memory;
import io.verbs4j.internal.spi.NativeRegion;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.PinnedRegion;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RemoteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Registered memory ({@code ibv_mr}), which is pinned unless it is {@link Access#ON_DEMAND} or a dma-buf. It belongs to
 * its protection domain. Thread-safe.
 *
 * <p>Once it is closed, no device or peer touches the pages, and requests still posted on them fail. Windows bound to
 * the region are closed with it. Memory that the library allocated is given back, and a view that was taken earlier
 * reads zeros. Neither the registration nor the region's own close holds up other calls on the device.
 */
public final class MemoryRegion extends Resource {
    // Pinning and unpinning can take seconds, so they run under nativeCalls and not under the device's lock. The region
    // joins its domain first. A close of the domain, a removal or the exit therefore finds it, and waits in release().

    /** How much one native call prefetches, and so how long it can hold up a close. */
    private static final int PREFETCH_STEP = 16 << 20;

    final ProtectionDomain domain;

    /** The domain if every queue there can use the region, or null if that depends on the queue. */
    final @Nullable ProtectionDomain usableIn;

    final Memory memory;
    final Pin entry;

    /** Whether our own requests can have data put here. */
    final boolean writable;

    /** Whether the library made it and closes it: a pool's slab, a pooled buffer's remote key, or datagram headers. */
    final boolean internal;

    /** Set by {@link #register}, before the region is handed out. */
    @SuppressWarnings("NullAway.Init")
    NativeRegion region;

    int localKey;

    /** The slab that it is, if any. */
    volatile @Nullable PoolSlab slab;

    /** If it is the remote key of a pooled buffer, the claim that keeps the slot until the key opens nothing. */
    volatile @Nullable Runnable keyClaim;

    /** Whether {@link #close} was called on it, rather than on a parent. */
    volatile boolean closedItself;

    /** Its holder never takes the device's lock. */
    private final Object nativeCalls = new Object();

    private final RegisteredBuffer buffer;
    private final Runnable endRegistrationHold = this::endRegistrationHold;

    /** Guarded by {@link #nativeCalls}. */
    private boolean registered;

    private boolean registrationHolds;
    private volatile boolean takesRequests = true;
    private volatile boolean accessible = true;

    MemoryRegion(ProtectionDomain domain, Memory memory, Pin entry, boolean internal) {
        super(domain.context, Kind.REGION);
        this.domain = domain;
        this.memory = memory;
        this.entry = entry;
        this.internal = internal;
        usableIn = entry.kind() == PinnedRegion.Kind.ON_DEMAND ? null : domain;
        writable = entry.access().contains(Access.LOCAL_WRITE)
                && (entry.kind() != PinnedRegion.Kind.DMA_BUF || context.info.supports(Capability.DMA_BUF_TARGETS));
        buffer = new RegisteredBuffer(this, 0, memory.size(), null, 0);
        // The device is one more holder of the memory, until it has let go of the pages.
        registrationHolds = buffer.tryHold();
    }

    /** Makes the native call. The region already depends on its domain, and the caller closes it if this throws. */
    void register(Supplier<NativeRegion> call) {
        synchronized (nativeCalls) {
            checkOpen();
            Ledger.reserve(entry, context, memory);
            try {
                region = call.get();
            } catch (RdmaException refused) {
                throw Ledger.explain(entry, refused);
            }
            registered = true;
            localKey = region.localKey();
            buffer.localKey = localKey;
            Ledger.confirm(entry);
        }
        checkOpen();
    }

    /** Returns the whole region as a buffer. Closing either closes both. */
    public RegisteredBuffer buffer() {
        return buffer;
    }

    /**
     * Returns the whole region, of any size, as a segment: {@code asSegment(MemorySegment.class)}, on Java 22 and later. It
     * stays safe to use after the close, as a {@linkplain RegisteredBuffer#view() view} does.
     */
    public <S> S asSegment(Class<S> type) {
        Arenas.checkSegmentType(type);
        buffer.holdOrThrow();
        try {
            return type.cast(memory.asSegment());
        } finally {
            buffer.drop();
        }
    }

    /** Returns the name given at registration. */
    public String name() {
        return entry.name();
    }

    /** Returns the length in bytes. */
    public long length() {
        return memory.size();
    }

    /** Returns the bytes that the registration is charged: the whole pages that it touches, or 0 if it pins none. */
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

    /**
     * Has the device fetch a range of an {@link Access#ON_DEMAND} region now, so that requests need not wait for it
     * ({@code ibv_advise_mr}). It is a hint: the pages can leave again. It blocks as a registration does, and holds up no
     * other call on the device. An interrupt ends it early, and stays set. It needs {@link Capability#PREFETCH}.
     */
    public void prefetch(long offset, long length) {
        context.require(Capability.PREFETCH);
        Objects.checkFromIndexSize(offset, length, length());
        if (entry.kind() != PinnedRegion.Kind.ON_DEMAND) {
            throw new IllegalStateException(this + " has no pages to fetch: it was registered without ON_DEMAND");
        }
        checkOpen();
        for (long done = 0; done < length && !Thread.currentThread().isInterrupted(); ) {
            int step = (int) Math.min(PREFETCH_STEP, length - done);
            // A monitor is not fair, so a close that waits for it shows itself here first.
            if (!isOpen()) {
                throw endedException();
            }
            synchronized (nativeCalls) {
                if (!registered) {
                    throw endedException();
                }
                region.prefetch(memory.address() + offset + done, step, writable);
            }
            done += step;
        }
    }

    /** Explains why one of the region's buffers cannot take the data of a request. */
    RuntimeException notWritable(RegisteredBuffer target) {
        return access().contains(Access.LOCAL_WRITE)
                ? context.lacks(
                        Capability.DMA_BUF_TARGETS,
                        ", so only a peer's writes can put data into " + target
                                + ". For mlx5, start the JVM with MLX5_SCATTER_TO_CQE=0")
                : new IllegalArgumentException(target + " cannot take data; register it with LOCAL_WRITE");
    }

    /** Returns the {@code ibv_mr} pointer, or the local key on Windows. It is valid until the close, and must not be freed. */
    public long unsafeHandle() {
        return control(region::handle);
    }

    static boolean hasRemoteRight(Set<Access> rights) {
        return rights.contains(Access.REMOTE_READ)
                || rights.contains(Access.REMOTE_WRITE)
                || rights.contains(Access.REMOTE_ATOMIC);
    }

    RemoteBuffer remote() {
        if (!hasRemoteRight(access())) {
            throw new IllegalStateException(
                    this + " has no remote right; register it with REMOTE_READ or REMOTE_WRITE");
        }
        return RemoteBuffer.of(memory.address(), length(), remoteKey(), access());
    }

    @Override
    public boolean isOpen() {
        return takesRequests && super.isOpen();
    }

    /** Like {@link #isOpen} in one read, but it stays true while the close of a parent is on its way to the region. */
    boolean takesRequests() {
        return takesRequests;
    }

    /** Says whether the application may still touch the memory, which it may for a while after a removal. */
    boolean isAccessible() {
        return accessible;
    }

    @Override
    public void close() {
        try {
            awaitSends();
        } finally {
            closeNow();
        }
    }

    /** Closes without waiting for sends, and makes the slow native calls outside the device's lock. */
    void closeNow() {
        Headroom.requireDeepStack();
        closedItself = true;
        // The hold puts off the unmapping, which is slow too, until the device's lock is free again.
        boolean held = buffer.tryHold();
        try {
            stopRequests();
            domain.windows.closeThoseOn(this);
            tryDeregister();
        } finally {
            try {
                end(Ending.CLOSED);
            } finally {
                if (held) {
                    buffer.drop();
                }
            }
        }
    }

    private void stopRequests() {
        takesRequests = false;
        buffer.postableIn = null;
    }

    private void tryDeregister() {
        synchronized (nativeCalls) {
            // A region that has ended is left to release(), after which even a refused one must not be touched again.
            if (super.isOpen()) {
                try {
                    deregister();
                } catch (RdmaException refused) {
                    // release() tries again, and reports it.
                }
            }
        }
    }

    private void deregister() {
        synchronized (nativeCalls) {
            if (registered) {
                region.destroy();
                registered = false;
            }
            Ledger.remove(entry);
        }
        Runnable claim = keyClaim;
        if (claim != null) {
            claim.run();
        }
    }

    @Override
    void release(Ending why) {
        stopRequests();
        domain.windows.destroyParent(this, this::deregister);
        if (why == Ending.EXIT) {
            recordIfLeaked();
        }
    }

    @Override
    void discard() {
        accessible = false;
        if (buffer.closeAndHold()) {
            buffer.drop();
        }
        boolean pinned;
        synchronized (nativeCalls) {
            pinned = registered;
        }
        // Pages that the device refused to let go of stay as they are.
        if (!pinned) {
            if (mayBeInRequests()) {
                context.afterLastRequest(this, endRegistrationHold);
            } else {
                endRegistrationHold();
            }
        }
        recordIfLeaked();
    }

    private boolean mayBeInRequests() {
        return !internal || isSlabInUse();
    }

    private boolean isSlabInUse() {
        PoolSlab known = slab;
        return known != null && known.isInUse();
    }

    /** Runs under the device's lock. */
    private void endRegistrationHold() {
        if (registrationHolds) {
            registrationHolds = false;
            buffer.drop();
        } else {
            buffer.endIfUnheld();
        }
    }

    /** Runs once the region is closed, and neither the device nor an access holds its memory. */
    void freeMemory() {
        memory.free(isSlabInUse());
    }

    private void recordIfLeaked() {
        if (!internal && !closedItself) {
            Checkpoint.closedByParent(this);
            if (Recorder.isRunning()) {
                Recorder.leaked(Site.of(List.of(entry)));
            }
        }
    }

    @Override
    public String toString() {
        return "memory region \"" + name() + "\" of " + length() + " bytes on " + context.info.name();
    }
}

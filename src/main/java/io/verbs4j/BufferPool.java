package io.verbs4j;

import io.verbs4j.internal.base.CheckedMode;
import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.ledger.Origin;
import io.verbs4j.internal.ledger.Recorder;
import io.verbs4j.internal.ledger.Reports;
import io.verbs4j.internal.ledger.Site;
import io.verbs4j.internal.os.Pages;
import io.verbs4j.internal.pool.Slab;
import io.verbs4j.internal.pool.SlabAllocator;
import io.verbs4j.internal.pool.SlotStack;
import io.verbs4j.model.Access;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.SiteUsage;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Lends registered buffers from slabs that it registers as needed, up to a cap. A buffer is zeroed, and starts on a 64-byte
 * boundary. Closing it gives it back, and its slot is lent again once nothing of that loan can reach it: no request in
 * flight, copy, view, remote key or window.
 *
 * <p>Thread-safe, and lock-free unless it has to grow. It belongs to its protection domain. Closing it closes its slabs,
 * and with them every buffer that is still lent.
 */
public final class BufferPool extends Resource {
    /** Switched through JMX, to find who holds the buffers of a running program. */
    static volatile boolean allRecordSites;

    private static final Set<BufferPool> OPEN = Collections.synchronizedSet(new LinkedHashSet<>());

    final Set<Access> rights;
    final Origin origin = new Origin();

    private final ProtectionDomain domain;
    private final String name;
    private final long maxBytes;
    private final boolean recordSites;
    private final SlabAllocator<RegisteredBuffer> slabs;
    private final long largest;

    private BufferPool(Builder builder) {
        super(builder.domain.context, Kind.POOL);
        domain = builder.domain;
        name = builder.name;
        maxBytes = builder.maxBytes;
        rights = builder.rights;
        recordSites = builder.recordSites || CheckedMode.ON;
        slabs = new SlabAllocator<>(new Source(), name, maxBytes, Pages.system().pageSize(), recordSites);
        largest = slabs.largest();
        dependOn(domain);
        OPEN.add(this);
    }

    static List<BufferPool> allOpen() {
        return List.copyOf(OPEN);
    }

    /**
     * Lends a zeroed buffer of exactly that length, which the caller closes. At the cap it first asks for a garbage
     * collection, if slots are waiting for one.
     *
     * @throws RdmaException with {@code POOL_EXHAUSTED} at the cap, or {@code PIN_LIMIT} if a new slab is refused; the
     *     pool stays usable
     */
    public RegisteredBuffer allocate(long length) {
        return zeroed(unsafeAllocate(length));
    }

    /**
     * Lends a buffer as {@link #allocate} does, but with the bytes that the slot's last user left. The caller must send,
     * show and expose to a peer only what it has written itself.
     */
    public RegisteredBuffer unsafeAllocate(long length) {
        RegisteredBuffer buffer = lend(length, true);
        if (buffer == null) {
            throw exhausted(length);
        }
        return buffer;
    }

    /** Lends a buffer as {@link #allocate} does, but returns nothing at the cap. */
    public Optional<RegisteredBuffer> tryAllocate(long length) {
        RegisteredBuffer buffer = lend(length, false);
        if (buffer == null) {
            return Optional.empty();
        }
        try {
            return Optional.of(zeroed(buffer));
        } catch (Error e) {
            buffer.close();
            throw e;
        }
    }

    /**
     * Lends a buffer as {@link #allocate} does, as soon as there is room, and never blocks. Calls that wait are served in
     * order, on a thread of the library; the other methods do not queue behind them. To stop waiting, cancel the future or
     * give it a timeout. It fails if the pool is closed, or a new slab is refused.
     */
    public CompletableFuture<RegisteredBuffer> allocateAsync(long length) {
        checkLength(length);
        checkOpen();
        Origin borrower = borrower();
        CompletableFuture<RegisteredBuffer> ready = new CompletableFuture<>();
        RegisteredBuffer free = slabs.hasWaiters() ? null : slabs.lendFree(length, borrower);
        if (free != null) {
            ready.complete(zeroed(free));
            return ready;
        }
        return slabs.whenRoom(() -> {
            RegisteredBuffer buffer = slabs.lend(length, borrower, false);
            return buffer == null ? null : zeroed(buffer);
        });
    }

    /** Returns the size of the slot that a buffer of that length takes up. */
    public long slotSize(long length) {
        checkLength(length);
        return slabs.slotSize(length);
    }

    private void checkLength(long length) {
        if (length < 0 || length > largest) {
            throw badLength(length);
        }
    }

    private IllegalArgumentException badLength(long length) {
        return new IllegalArgumentException(this + " has a cap of " + maxBytes + " bytes and lends buffers of 0 to "
                + largest + " bytes, not " + length);
    }

    private @Nullable Origin borrower() {
        return recordSites || allRecordSites ? new Origin() : null;
    }

    private @Nullable RegisteredBuffer lend(long length, boolean insist) {
        Headroom.requireStack();
        checkLength(length);
        checkOpen();
        Origin borrower = borrower();
        RegisteredBuffer buffer = slabs.lendFree(length, borrower);
        return buffer != null ? buffer : slabs.lend(length, borrower, insist);
    }

    /** It needs no hold: no other thread knows the buffer, and a slab stays mapped while a slot of it is taken. */
    private static RegisteredBuffer zeroed(RegisteredBuffer buffer) {
        try {
            if (!buffer.isOpen()) {
                throw buffer.notOpen();
            }
            buffer.region.memory.clear(buffer.start, (int) buffer.length);
            return buffer;
        } catch (RuntimeException | Error e) {
            buffer.close();
            throw e;
        }
    }

    private RdmaException exhausted(long length) {
        long taken = stacks().stream()
                .mapToLong(stack -> (long) stack.taken() * stack.slotSize())
                .sum();
        long lingering = taken - lentBytes();
        String advice = taken + slabs.leastSlab(length) <= maxBytes
                ? ". The pool is fragmented: buffers of other sizes keep slabs pinned that are partly free. Take"
                        + " long-lived buffers from a pool of their own, or raise the cap"
                : ". Close buffers, poll for those closed in flight, or raise the cap";
        return new RdmaException(
                Reason.POOL_EXHAUSTED,
                this + " has no room for " + length + " bytes: " + usage() + Reports.largestHolders(holders())
                        + (lingering > 0
                                ? ". Closed buffers keep " + lingering
                                        + " bytes, because a window is still bound to them"
                                        + " or a view is still reachable (or -XX:+DisableExplicitGC hides that it is not)"
                                : "")
                        + advice
                        + (recordSites ? "" : "; build the pool with recordSites() to see who holds them"));
    }

    /** Unpins and frees every slab of which nothing is lent, and returns their bytes. The pool also does so at its cap. */
    public long trim() {
        return slabs.trim();
    }

    /** Returns the protection domain whose queues can use the buffers. */
    public ProtectionDomain domain() {
        return domain;
    }

    /** Returns the name, which the slabs have in the ledger. */
    public String name() {
        return name;
    }

    /** Returns the cap on the bytes of all slabs. */
    public long maxBytes() {
        return maxBytes;
    }

    /** Returns the bytes of all slabs, lent or not, or 0 if they are {@link Access#ON_DEMAND}. */
    public long pinnedBytes() {
        return isOpen() && !rights.contains(Access.ON_DEMAND) ? slabs.slabBytes() : 0;
    }

    /** Returns the number of buffers that are lent, with those closed in flight. */
    public long lentBuffers() {
        return stacks().stream().mapToLong(SlotStack::lent).sum();
    }

    /** Returns the bytes of their slots. */
    public long lentBytes() {
        return stacks().stream()
                .mapToLong(stack -> (long) stack.lent() * stack.slotSize())
                .sum();
    }

    /**
     * Groups the slots that are not free by call site, largest first. It needs {@link Builder#recordSites} or
     * {@link PinnedMemoryMXBean#setRecordingSites}.
     */
    public List<SiteUsage> sites() {
        return List.copyOf(holders());
    }

    private List<Site> holders() {
        return Site.ofBuffers(stacks().stream().flatMap(SlotStack::holders));
    }

    List<SlotStack<RegisteredBuffer>> stacks() {
        return isOpen() ? slabs.stacks() : List.of();
    }

    boolean awaitsCollector() {
        return slabs.awaitingCollector() > 0;
    }

    String report() {
        return this + ": " + usage() + Reports.sites(holders());
    }

    private String usage() {
        return lentBytes() + " bytes are lent in " + Reports.count(lentBuffers(), "buffer") + ", " + pinnedBytes()
                + " are pinned, and the cap is " + maxBytes;
    }

    @Override
    public void close() {
        try {
            awaitSends();
            // One by one, so that the device's lock is free while their pages are unpinned.
            slabs.closeSlabs();
        } finally {
            end(Ending.CLOSED);
        }
    }

    @Override
    void release(Ending why) {
        OPEN.remove(this);
        slabs.wakeWaiters();
        if (why == Ending.EXIT) {
            recordLeaks();
        }
    }

    @Override
    void discard() {
        recordLeaks();
        slabs.clear();
    }

    /** Tells leak checks and Flight Recorder of the buffers that are still open. */
    private void recordLeaks() {
        if (!slabs.anyTaken()) {
            return;
        }
        List<SlotStack<RegisteredBuffer>> stacks = slabs.stacks();
        Checkpoint.closedByParent(this, stacks);
        if (!Recorder.isRunning()) {
            return;
        }
        if (recordSites) {
            Recorder.leaked(Site.ofBuffers(stacks.stream().flatMap(stack -> stack.holders(stack.openSince(null)))));
            return;
        }
        int count = 0;
        long bytes = 0;
        for (SlotStack<RegisteredBuffer> stack : stacks) {
            int open = (int) stack.openSince(null).count();
            count += open;
            bytes += (long) open * stack.slotSize();
        }
        if (count > 0) {
            Recorder.leaked(origin, count, bytes);
        }
    }

    @Override
    public String toString() {
        return "buffer pool \"" + name + "\" on " + context.info.name();
    }

    private final class Source implements SlabAllocator.Pool<RegisteredBuffer> {
        @Override
        public void checkOpen() {
            BufferPool.this.checkOpen();
        }

        @Override
        public Slab<RegisteredBuffer> newSlab(long bytes) {
            return new PoolSlab(BufferPool.this, bytes);
        }

        @Override
        public void close(RegisteredBuffer buffer) {
            buffer.close();
        }
    }

    /** The settings of a pool, from {@link ProtectionDomain#bufferPool}. Not thread-safe. */
    public static final class Builder {
        private final ProtectionDomain domain;
        private final long maxBytes;
        private String name = "pool";
        private Set<Access> rights = Set.of(Access.LOCAL_WRITE);
        private boolean recordSites;

        Builder(ProtectionDomain domain, long maxBytes) {
            int page = Pages.system().pageSize();
            if (maxBytes < page) {
                throw new IllegalArgumentException(
                        "a pool's cap must be at least one page of " + page + " bytes, not " + maxBytes);
            }
            this.domain = domain;
            this.maxBytes = maxBytes;
        }

        /** Sets the name that errors and reports show. */
        public Builder name(String value) {
            name = Objects.requireNonNull(value);
            return this;
        }

        /**
         * Sets the rights that the buffers have beside {@code LOCAL_WRITE}. The remote ones take effect for each buffer
         * from its {@link RegisteredBuffer#remote()} until its close.
         */
        public Builder access(Access... access) {
            Set<Access> all = ProtectionDomain.rights(access);
            all.add(Access.LOCAL_WRITE);
            rights = all;
            return this;
        }

        /** Records who takes each buffer, at the cost of a stack trace each time. Checked mode always does. */
        public Builder recordSites() {
            recordSites = true;
            return this;
        }

        /** Creates the pool, which pins nothing until it lends. */
        public BufferPool build() {
            domain.checkRights(rights);
            return domain.control(() -> new BufferPool(this));
        }
    }
}

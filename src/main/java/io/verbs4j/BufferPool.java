package io.verbs4j;

import io.verbs4j.internal.base.CheckedMode;
import io.verbs4j.internal.ledger.Origin;
import io.verbs4j.internal.ledger.Reports;
import io.verbs4j.internal.ledger.Site;
import io.verbs4j.internal.os.Pages;
import io.verbs4j.model.Access;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.SiteUsage;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lends registered buffers from slabs that it registers as needed, up to a cap. Closing a buffer gives it back; one that
 * is closed in flight is lent again only after its last callback. A buffer is not zeroed, and starts on a 64-byte boundary.
 *
 * <p>Thread-safe, and lock-free unless it has to grow. It belongs to its protection domain. Closing it closes its slabs,
 * and with them every buffer that is still lent.
 */
public final class BufferPool extends Resource {
    /** A size class starts small and doubles, so that sizes which are seldom used pin little. */
    private static final long FIRST_SLAB = 64 << 10;

    private static final long LARGEST_SLAB = 4 << 20;

    /** No slab of many slots takes more than this part of the cap, which leaves room for other sizes. */
    private static final int CAP_PARTS = 8;

    private static final Set<BufferPool> OPEN = Collections.synchronizedSet(new LinkedHashSet<>());

    private final ProtectionDomain domain;
    private final String name;
    private final long maxBytes;
    private final Access[] access;
    private final boolean recordSites;
    private final Origin origin = new Origin();
    private final SizeClass[] classes;
    private final long largest;
    private volatile long pinnedBytes;

    private BufferPool(Builder builder) {
        super(builder.domain.context, Kind.POOL);
        domain = builder.domain;
        name = builder.name;
        maxBytes = builder.maxBytes;
        access = builder.access;
        recordSites = builder.recordSites || CheckedMode.ON;
        classes = IntStream.range(0, SizeClass.COUNT)
                .mapToObj(SizeClass::new)
                .filter(sizeClass -> pages(sizeClass.slotSize) <= maxBytes)
                .toArray(SizeClass[]::new);
        largest = classes[classes.length - 1].slotSize;
        dependOn(domain);
        OPEN.add(this);
    }

    /**
     * Lends a buffer of exactly that length, which the caller closes.
     *
     * @throws RdmaException with {@code POOL_EXHAUSTED} at the cap, or {@code PIN_LIMIT} if a new slab is refused; the
     *     pool stays usable
     */
    public RegisteredBuffer allocate(long length) {
        RegisteredBuffer buffer = lend(length);
        if (buffer == null) {
            throw exhausted(length);
        }
        return buffer;
    }

    /** Lends a buffer as {@link #allocate} does, but returns nothing at the cap. */
    public Optional<RegisteredBuffer> tryAllocate(long length) {
        return Optional.ofNullable(lend(length));
    }

    /** Returns the size of the slot that a buffer of that length takes up. */
    public long slotSize(long length) {
        return classOf(length).slotSize;
    }

    private SizeClass classOf(long length) {
        if (length < 0 || length > largest) {
            throw badLength(length);
        }
        return classes[SizeClass.indexOf((int) length)];
    }

    private IllegalArgumentException badLength(long length) {
        return new IllegalArgumentException(this + " has a cap of " + maxBytes + " bytes and lends buffers of 0 to "
                + largest + " bytes, not " + length);
    }

    private @Nullable RegisteredBuffer lend(long length) {
        SizeClass sizeClass = classOf(length);
        RegisteredBuffer buffer = sizeClass.lend(length);
        return buffer != null ? buffer : lendOrGrow(sizeClass, length);
    }

    private @Nullable RegisteredBuffer lendOrGrow(SizeClass sizeClass, long length) {
        context.lock.lock();
        try {
            checkOpen();
            RegisteredBuffer buffer = sizeClass.lendUnlessFull(length);
            if (buffer != null) {
                return buffer;
            }
            long allowed = maxBytes - pages(sizeClass.slotSize);
            shrinkTo(allowed);
            return pinnedBytes > allowed ? null : sizeClass.add(grow(sizeClass), recordSites, length);
        } finally {
            context.lock.unlock();
        }
    }

    private MemoryRegion grow(SizeClass sizeClass) {
        long wanted = Math.min(Math.max(FIRST_SLAB, sizeClass.slabBytes()), LARGEST_SLAB);
        long room = Math.min(maxBytes / CAP_PARTS, maxBytes - pinnedBytes);
        long least = pages(sizeClass.slotSize);
        long bytes = Math.max(least, Math.min(wanted, room) & -Pages.system().pageSize());
        try {
            return newSlab(bytes, sizeClass.slotSize);
        } catch (RdmaException e) {
            // Near the budget or the system's limit, a smaller slab may fit, or one that takes the place of idle ones.
            if (e.reason() != Reason.PIN_LIMIT || (shrinkTo(0) == 0 && bytes == least)) {
                throw e;
            }
            return newSlab(least, sizeClass.slotSize);
        }
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // written under the device's lock
    private MemoryRegion newSlab(long bytes, int slotSize) {
        MemoryRegion slab = domain.allocate(name, bytes - bytes % slotSize, origin, access);
        slab.slab = true;
        slab.dependOn(this);
        pinnedBytes += slab.pinnedBytes();
        return slab;
    }

    private static long pages(long bytes) {
        return Pages.system().charge(0, bytes);
    }

    private RdmaException exhausted(long length) {
        return new RdmaException(
                Reason.POOL_EXHAUSTED,
                this + " has no room for " + length + " bytes: " + usage() + Reports.largestHolders(holders())
                        + ". Close buffers, poll for those closed in flight, or raise the cap"
                        + (recordSites ? "" : "; build the pool with recordSites() to see who holds them"));
    }

    /** Unpins and frees every slab of which nothing is lent, and returns their bytes. The pool also does so at its cap. */
    public long trim() {
        return control(() -> shrinkTo(0));
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // written under the device's lock
    private long shrinkTo(long bytes) {
        long before = pinnedBytes;
        for (SizeClass sizeClass : classes) {
            while (pinnedBytes > bytes) {
                MemoryRegion slab = sizeClass.removeIdleSlab();
                if (slab == null) {
                    break;
                }
                pinnedBytes -= slab.pinnedBytes();
                slab.close();
            }
        }
        return before - pinnedBytes;
    }

    /** Returns the protection domain whose queues can use the buffers. */
    public ProtectionDomain domain() {
        return domain;
    }

    /** Returns the name, which the slabs have in the ledger. */
    public String name() {
        return name;
    }

    /** Returns the cap on {@link #pinnedBytes()}. */
    public long maxBytes() {
        return maxBytes;
    }

    /** Returns the bytes of all slabs, lent or not. */
    public long pinnedBytes() {
        return pinnedBytes;
    }

    /** Returns the number of buffers that are lent, with those closed in flight. */
    public long lentBuffers() {
        return shelves().mapToLong(Shelf::lent).sum();
    }

    /** Returns the bytes of their slots. */
    public long lentBytes() {
        return shelves()
                .mapToLong(shelf -> (long) shelf.lent() * shelf.slotSize)
                .sum();
    }

    /** Groups the lent buffers by call site, largest first. It is empty without {@link Builder#recordSites}. */
    public List<SiteUsage> sites() {
        return List.copyOf(holders());
    }

    private List<Site> holders() {
        return Site.ofBuffers(
                shelves().flatMap(shelf -> shelf.records == null ? Stream.empty() : shelf.records.holdings()));
    }

    private Stream<Shelf> shelves() {
        return Arrays.stream(classes).flatMap(SizeClass::shelves);
    }

    static List<BufferPool> allOpen() {
        return List.copyOf(OPEN);
    }

    String report() {
        return this + ": " + usage() + Reports.sites(holders());
    }

    private String usage() {
        return lentBytes() + " bytes are lent in " + Reports.count(lentBuffers(), "buffer") + ", " + pinnedBytes
                + " are pinned, and the cap is " + maxBytes;
    }

    @Override
    void release(Ending why) {
        Arrays.stream(classes).forEach(SizeClass::clear);
        pinnedBytes = 0;
        OPEN.remove(this);
    }

    @Override
    public String toString() {
        return "buffer pool \"" + name + "\" on " + context.info.name();
    }

    /** The settings of a pool, from {@link ProtectionDomain#bufferPool}. Not thread-safe. */
    public static final class Builder {
        private final ProtectionDomain domain;
        private final long maxBytes;
        private String name = "pool";
        private Access[] access = {Access.LOCAL_WRITE};
        private boolean recordSites;

        Builder(ProtectionDomain domain, long maxBytes) {
            if (maxBytes < pages(1)) {
                throw new IllegalArgumentException(
                        "a pool's cap must be at least one page of " + pages(1) + " bytes, not " + maxBytes);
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
         * Sets the rights that the slabs have beside {@code LOCAL_WRITE}. A remote key opens a whole slab, so a peer that is
         * given one buffer can reach its neighbours, and can go on doing so after the buffer is closed.
         */
        public Builder access(Access... rights) {
            access = Stream.concat(Stream.of(Access.LOCAL_WRITE), List.of(rights).stream())
                    .toArray(Access[]::new);
            return this;
        }

        /** Records who takes each buffer, at the cost of a stack trace each time. Checked mode always does. */
        public Builder recordSites() {
            recordSites = true;
            return this;
        }

        /** Creates the pool, which pins nothing until it lends. */
        public BufferPool build() {
            return domain.control(() -> new BufferPool(this));
        }
    }
}

package io.verbs4j;

import io.verbs4j.internal.os.Memory;
import io.verbs4j.internal.os.Pages;
import io.verbs4j.model.Access;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/** One registration, as the ledger has it. It neither keeps the region open nor gives access to it. Thread-safe. */
public final class PinnedRegion {
    final Origin origin;

    private final String name;
    private final String device;
    private final long address;
    private final long size;
    private final long pinnedBytes;
    private final Set<Access> access;

    PinnedRegion(String name, String device, Memory memory, Set<Access> access, Origin origin) {
        this.name = name;
        this.device = device;
        this.access = access;
        this.origin = origin;
        address = memory.address();
        size = memory.size();
        pinnedBytes = Pages.system().charge(address, size);
    }

    /** Returns the name given at registration. A pool's slabs have the pool's. */
    public String name() {
        return name;
    }

    /** Returns the name of the device. */
    public String device() {
        return device;
    }

    /** Returns the address of the first byte. */
    public long address() {
        return address;
    }

    /** Returns the bytes that were asked for. */
    public long length() {
        return size;
    }

    /** Returns the number of pages that the region touches. */
    public long pages() {
        return pinnedBytes / Pages.system().pageSize();
    }

    /** Returns the bytes of those pages, which is what the region is charged. */
    public long pinnedBytes() {
        return pinnedBytes;
    }

    /** Returns the rights. */
    public Set<Access> access() {
        return access;
    }

    /** Returns the time since the registration. */
    public Duration age() {
        return origin.age();
    }

    /** Returns the name of the thread that registered it. */
    public String thread() {
        return origin.thread;
    }

    /** Returns the application's call that registered it. For a slab, that is the call which made the pool. */
    public String site() {
        return origin.site();
    }

    /** Returns the stack from that call outwards. */
    public List<StackTraceElement> stack() {
        return origin.stack();
    }

    SiteUsage.Holding holding() {
        return new SiteUsage.Holding(origin, name, pinnedBytes);
    }

    @Override
    public String toString() {
        return "\"" + name + "\" on " + device + ": " + size + " bytes in " + Reports.count(pages(), "page") + ", "
                + access + ", " + Reports.since(origin) + " at " + site();
    }
}

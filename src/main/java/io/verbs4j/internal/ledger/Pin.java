package io.verbs4j.internal.ledger;

import io.verbs4j.internal.os.Memory;
import io.verbs4j.internal.os.Pages;
import io.verbs4j.model.Access;
import io.verbs4j.model.PinnedRegion;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/** The ledger's entry for one registration. */
public final class Pin implements PinnedRegion {
    final Origin origin;

    private final Kind kind;
    private final String name;
    private final String device;
    private final long address;
    private final long length;
    private final long pinnedBytes;
    private final Set<Access> access;

    public Pin(Kind kind, String name, String device, Memory memory, Set<Access> access, Origin origin) {
        this.kind = kind;
        this.name = name;
        this.device = device;
        this.access = access;
        this.origin = origin;
        address = memory.address();
        length = memory.size();
        pinnedBytes = kind == Kind.PINNED ? Pages.system().charge(address, length) : 0;
    }

    @Override
    public Kind kind() {
        return kind;
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public String device() {
        return device;
    }

    @Override
    public long address() {
        return address;
    }

    @Override
    public long length() {
        return length;
    }

    @Override
    public long pages() {
        return pinnedBytes / Pages.system().pageSize();
    }

    @Override
    public long pinnedBytes() {
        return pinnedBytes;
    }

    @Override
    public Set<Access> access() {
        return access;
    }

    @Override
    public Duration age() {
        return origin.age();
    }

    @Override
    public String thread() {
        return origin.thread;
    }

    @Override
    public String site() {
        return origin.frame(0);
    }

    @Override
    public List<StackTraceElement> stack() {
        return origin.stack();
    }

    @Override
    public String toString() {
        String where =
                switch (kind) {
                    case PINNED -> "in " + Reports.count(pages(), "page");
                    case ON_DEMAND -> "on demand";
                    case DMA_BUF -> "of a dma-buf";
                };
        return "\"" + name + "\" on " + device + ": " + length + " bytes " + where + ", " + access + ", "
                + Reports.since(origin) + " at " + site();
    }
}

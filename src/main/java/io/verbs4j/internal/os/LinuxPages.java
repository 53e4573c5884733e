package io.verbs4j.internal.os;

import com.sun.jna.Pointer;
import io.verbs4j.model.RdmaException;

/** Anonymous private mappings. */
final class LinuxPages implements Pages {
    static final LinuxPages INSTANCE = new LinuxPages();

    private static final int PROT_NONE = 0;
    private static final int PROT_READ_WRITE = 3;
    private static final int MAP_PRIVATE_ANONYMOUS = 0x22;
    private static final int MADV_DONTNEED = 4;
    private static final int MADV_HUGEPAGE = 14;
    private static final int RLIMIT_MEMLOCK = 8;

    private final int pageSize = Libc.LIBRARY.callInt("getpagesize");

    private LinuxPages() {}

    @Override
    public int pageSize() {
        return pageSize;
    }

    /** A mapping of whole huge pages starts on the bound of one, which Linux does by itself only from 6.7 on. */
    @Override
    public long map(long size) {
        if (size % HUGE_PAGE != 0) {
            return mapAnywhere(size);
        }
        long start = mapAnywhere(size + HUGE_PAGE);
        long aligned = (start + HUGE_PAGE - 1) & -HUGE_PAGE;
        if (aligned > start) {
            unmap(start, aligned - start);
        }
        unmap(aligned + size, start + HUGE_PAGE - aligned);
        return aligned;
    }

    private static long mapAnywhere(long size) {
        long address = Libc.LIBRARY.callLong("mmap", 0L, size, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0L);
        if (address == -1) {
            throw new RdmaException(
                    RdmaException.Reason.OUT_OF_RESOURCES,
                    Errno.message("mmap", size + " bytes", SharedLibrary.errno())
                            + ". Ask for less, or check the free memory, the address space (ulimit -v) and vm.max_map_count");
        }
        return address;
    }

    @Override
    public void preferHuge(long address, long size) {
        if (size >= HUGE_PAGE) {
            Libc.LIBRARY.callInt("madvise", address, size, MADV_HUGEPAGE);
        }
    }

    @Override
    public void forbid(long address, long size) {
        if (Libc.LIBRARY.callInt("mprotect", address, size, PROT_NONE) != 0) {
            throw new RdmaException(
                    RdmaException.Reason.OUT_OF_RESOURCES,
                    Errno.message("mprotect", "a guard page", SharedLibrary.errno()) + ". Raise vm.max_map_count");
        }
    }

    @Override
    public void drop(long address, long size) {
        if (Libc.LIBRARY.callInt("madvise", address, size, MADV_DONTNEED) != 0) {
            // Pages under mlockall cannot be dropped, but a stale view must still read zeros.
            new Pointer(address).clear(size);
        }
    }

    @Override
    public void unmap(long address, long size) {
        if (Libc.LIBRARY.callInt("munmap", address, size) != 0) {
            // The kernel joins neighbouring mappings, and cannot split one at vm.max_map_count. The pages can still go.
            Libc.LIBRARY.callInt("madvise", address, size, MADV_DONTNEED);
        }
    }

    @Override
    public String describePinLimit() {
        long[] limits = new long[2];
        Libc.LIBRARY.callInt("getrlimit", RLIMIT_MEMLOCK, limits);
        String limit = limits[0] == -1 ? "unlimited" : limits[0] + " bytes (ulimit -l " + limits[0] / 1024 + ")";
        return "RLIMIT_MEMLOCK is " + limit + ". Raise it with `ulimit -l unlimited` in a shell (memlock in"
                + " /etc/security/limits.conf), LimitMEMLOCK=infinity under systemd, or --ulimit memlock=-1 for a"
                + " container";
    }
}

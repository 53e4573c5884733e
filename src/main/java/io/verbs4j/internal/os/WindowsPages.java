package io.verbs4j.internal.os;

import com.sun.jna.Pointer;

/** Committed pages from {@code VirtualAlloc}. */
final class WindowsPages implements Pages {
    static final WindowsPages INSTANCE = new WindowsPages();

    private static final int PAGE_SIZE = 4096;
    private static final int MEM_COMMIT_AND_RESERVE = 0x3000;
    private static final int MEM_RELEASE = 0x8000;
    private static final int MEM_RESET = 0x80000;
    private static final int PAGE_NOACCESS = 1;
    private static final int PAGE_READWRITE = 4;

    private WindowsPages() {}

    @Override
    public int pageSize() {
        return PAGE_SIZE;
    }

    @Override
    public long map(long size) {
        long address = WindowsKernel.LIBRARY.callLong("VirtualAlloc", 0L, size, MEM_COMMIT_AND_RESERVE, PAGE_READWRITE);
        if (address == 0) {
            throw WindowsKernel.shortage("VirtualAlloc", size + " bytes");
        }
        return address;
    }

    @Override
    public void forbid(long address, long size) {
        if (WindowsKernel.LIBRARY.callInt("VirtualProtect", address, size, PAGE_NOACCESS, new int[1]) == 0) {
            throw WindowsKernel.shortage("VirtualProtect", "a guard page");
        }
    }

    /** Decommitting would let a stale view fault. Pages that are reset keep their contents or read zeros. */
    @Override
    public void drop(long address, long size) {
        new Pointer(address).clear(size);
        WindowsKernel.LIBRARY.callLong("VirtualAlloc", address, size, MEM_RESET, PAGE_READWRITE);
    }

    @Override
    public void unmap(long address, long size) {
        WindowsKernel.LIBRARY.callInt("VirtualFree", address, 0L, MEM_RELEASE);
    }

    @Override
    public String describePinLimit() {
        return "Windows has no setting for this: the driver locks what physical memory allows. Close regions, or free memory";
    }
}

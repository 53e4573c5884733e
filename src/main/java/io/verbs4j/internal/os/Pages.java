package io.verbs4j.internal.os;

/** Whole pages from the operating system. Thread-safe. */
public interface Pages {
    /** The size of a huge page on x86-64, and on AArch64 with pages of 4 KiB. */
    int HUGE_PAGE = 2 << 20;

    static Pages system() {
        return NativeSupport.isWindows() ? WindowsPages.INSTANCE : LinuxPages.INSTANCE;
    }

    int pageSize();

    /** Maps zeroed, writable pages, or throws. */
    long map(long size);

    /** Asks for huge pages where a range has room for them. They are faster to pin and to translate. It is only a hint. */
    default void preferHuge(long address, long size) {}

    /** Makes any access to the pages fault. */
    void forbid(long address, long size);

    /** Gives the contents back to the system. The range stays accessible throughout, and reads zeros afterwards. */
    void drop(long address, long size);

    void unmap(long address, long size);

    /** Says what the system's limit on pinned memory is, and how to raise it. */
    String describePinLimit();

    /** Returns the bytes of the whole pages that a range touches, which is what pinning it is charged. */
    default long charge(long address, long length) {
        long mask = pageSize() - 1L;
        return ((address + length + mask) & ~mask) - (address & ~mask);
    }
}

package io.verbs4j.internal.os;

import com.sun.jna.WString;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Shared mappings of files, of any size. A mapping outlives the descriptor or handle that it was made through. */
final class FilePages {
    /** Windows maps from multiples of 64 KiB, and no Linux of ours has larger pages. */
    static final long ALIGNMENT = 64 << 10;

    private static final int O_RDWR = 2;
    private static final int PROT_READ = 1;
    private static final int PROT_READ_WRITE = 3;
    private static final int MAP_SHARED = 1;

    private static final int GENERIC_READ = 0x80000000;
    private static final int GENERIC_READ_WRITE = 0xc0000000;
    private static final int FILE_SHARE_ALL = 7;
    private static final int OPEN_EXISTING = 3;
    private static final int PAGE_READONLY = 2;
    private static final int PAGE_READWRITE = 4;
    private static final int FILE_MAP_WRITE = 2;
    private static final int FILE_MAP_READ = 4;

    private FilePages() {}

    /** Returns the address of a range whose offset is a multiple of {@link #ALIGNMENT}, or throws {@link UncheckedIOException}. */
    static long map(File file, long offset, long size, boolean writable) {
        return NativeSupport.isWindows()
                ? mapOnWindows(file, offset, size, writable)
                : mapOnLinux(file, offset, size, writable);
    }

    private static long mapOnLinux(File file, long offset, long size, boolean writable) {
        int descriptor = Libc.LIBRARY.callInt("open", file.getPath(), Libc.O_CLOEXEC | (writable ? O_RDWR : 0));
        if (descriptor < 0) {
            throw failure(Errno.message("open", file.getPath(), SharedLibrary.errno()));
        }
        try {
            int protection = writable ? PROT_READ_WRITE : PROT_READ;
            long address = Libc.LIBRARY.callLong("mmap", 0L, size, protection, MAP_SHARED, descriptor, offset);
            if (address == -1) {
                throw failure(Errno.message("mmap", file.getPath(), SharedLibrary.errno()));
            }
            return address;
        } finally {
            Libc.LIBRARY.callInt("close", descriptor);
        }
    }

    private static long mapOnWindows(File file, long offset, long size, boolean writable) {
        SharedLibrary kernel = WindowsKernel.LIBRARY;
        int rights = writable ? GENERIC_READ_WRITE : GENERIC_READ;
        long handle = kernel.callLong(
                "CreateFileW", new WString(file.getPath()), rights, FILE_SHARE_ALL, 0L, OPEN_EXISTING, 0, 0L);
        checkOnWindows(handle != -1, "CreateFileW", file);
        long section = 0;
        try {
            section = kernel.callLong(
                    "CreateFileMappingW", handle, 0L, writable ? PAGE_READWRITE : PAGE_READONLY, 0, 0, 0L);
            checkOnWindows(section != 0, "CreateFileMappingW", file);
            int access = writable ? FILE_MAP_WRITE : FILE_MAP_READ;
            long address = kernel.callLong("MapViewOfFile", section, access, (int) (offset >>> 32), (int) offset, size);
            checkOnWindows(address != 0, "MapViewOfFile", file);
            return address;
        } finally {
            if (section != 0) {
                WindowsKernel.close(section);
            }
            WindowsKernel.close(handle);
        }
    }

    private static void checkOnWindows(boolean succeeded, String call, File file) {
        if (!succeeded) {
            throw failure(call + " failed for " + file + " with Windows error " + SharedLibrary.errno());
        }
    }

    private static UncheckedIOException failure(String message) {
        return new UncheckedIOException(new IOException(message));
    }

    static void unmap(long address, long size) {
        if (NativeSupport.isWindows()) {
            WindowsKernel.LIBRARY.callInt("UnmapViewOfFile", address);
        } else {
            Pages.system().unmap(address, size);
        }
    }
}

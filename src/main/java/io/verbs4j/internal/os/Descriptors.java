package io.verbs4j.internal.os;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Looks at and lets go of Linux descriptors that a native library owns. */
public final class Descriptors {
    private Descriptors() {}

    /** Returns what a descriptor refers to, or nothing if it is closed. */
    public static String target(int descriptor) {
        try {
            return Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor))
                    .toString();
        } catch (IOException closed) {
            return "";
        }
    }

    /** Closes a descriptor's file, but keeps its number taken so that the owner can still close that. */
    public static void blank(int descriptor) {
        int blank = Libc.LIBRARY.callInt("eventfd", 0, Libc.O_NONBLOCK | Libc.O_CLOEXEC);
        if (blank >= 0) {
            Libc.LIBRARY.callInt("dup3", blank, descriptor, Libc.O_CLOEXEC);
            Libc.LIBRARY.callInt("close", blank);
        }
    }
}

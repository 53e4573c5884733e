package io.verbs4j.support;

import io.verbs4j.PinnedMemory;
import java.io.File;

/** What a process holds, by every count that there is. Descriptors are counted on Linux only. */
public record Footprint(long objects, long devicePinnedBytes, long ledgerBytes, int descriptors, long threads) {
    public static Footprint now() throws Exception {
        // A JDK opens some files on first use, such as the source of a temporary file's name.
        long objects = TestBackEnd.CURRENT.objects();
        String[] descriptors = new File("/proc/self/fd").list();
        return new Footprint(
                objects,
                TestBackEnd.CURRENT.pinnedBytes(),
                PinnedMemory.pinnedBytes(),
                descriptors == null || TestBackEnd.CURRENT.isStandIn() ? 0 : descriptors.length,
                Thread.getAllStackTraces().keySet().stream()
                        .filter(thread -> thread.getName().startsWith("verbs4j-"))
                        .count());
    }

    /** Waits until the process holds no more than it did. Idle threads take a moment to end. */
    public void awaitReturn() throws Exception {
        Eventually.holds("a return to " + this + " from " + now(), () -> {
            Footprint now = now();
            return now.objects == objects
                    && now.devicePinnedBytes == devicePinnedBytes
                    && now.ledgerBytes == ledgerBytes
                    && now.descriptors <= descriptors
                    && now.threads <= threads;
        });
    }
}

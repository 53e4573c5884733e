package io.verbs4j.internal.spi;

/** A registration. Keys are in host order. */
public interface NativeRegion extends NativeObject {
    int localKey();

    int remoteKey();

    /**
     * Fetches the pages of a range of an on-demand region, and waits for them. Called only with {@code PREFETCH}, without
     * the device's lock, and never during the destroy.
     */
    default void prefetch(long address, int length, boolean forWriting) {
        throw new AssertionError("this device cannot prefetch");
    }
}

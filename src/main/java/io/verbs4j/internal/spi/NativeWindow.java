package io.verbs4j.internal.spi;

/** A type 2 memory window. */
public interface NativeWindow extends NativeObject {
    /** Returns a key that differs from the last one, for the next bind. */
    int nextKey();
}

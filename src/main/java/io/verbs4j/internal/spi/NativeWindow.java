package io.verbs4j.internal.spi;

/** A type 2 memory window. */
public interface NativeWindow extends NativeObject {
    /** Returns the key of the latest bind, once that has been posted. Any thread calls it, also after the destroy. */
    int key();
}

package io.verbs4j.internal.spi;

/** Anything that a back end creates. */
public interface NativeObject {
    /** Returns the pointer or handle that the native library knows the object by. */
    long handle();

    /** Frees the object. If this throws, the object is still alive and the call may be repeated. */
    void destroy();
}

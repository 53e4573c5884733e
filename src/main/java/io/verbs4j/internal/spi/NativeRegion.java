package io.verbs4j.internal.spi;

/** A registration. Keys are in host order. */
public interface NativeRegion extends NativeObject {
    int localKey();

    int remoteKey();
}

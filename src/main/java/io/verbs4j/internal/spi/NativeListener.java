package io.verbs4j.internal.spi;

import java.net.InetSocketAddress;

/** A listening endpoint. */
public interface NativeListener extends NativeObject {
    InetSocketAddress address();
}

/** Netty buffers in registered memory. It needs {@code io.netty:netty-buffer} 4.2, which verbs4j does not bring. */
@NullMarked
package io.verbs4j.netty;

import org.jspecify.annotations.NullMarked;

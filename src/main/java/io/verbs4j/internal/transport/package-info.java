/** The engine beneath messages, streams and Netty's channels: a byte stream over sends and receives, with credits. */
@NullMarked
package io.verbs4j.internal.transport;

import org.jspecify.annotations.NullMarked;

/** The back end for Windows x64 over NetworkDirect 2, whose providers come with the adapters' drivers. */
@NullMarked
package io.verbs4j.internal.networkdirect;

import org.jspecify.annotations.NullMarked;

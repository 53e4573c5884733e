/** Queries to the subnet administrator (SA), as management datagrams (MADs) through libibumad. */
@NullMarked
package io.verbs4j.internal.umad;

import org.jspecify.annotations.NullMarked;

/** Slabs, slots and size classes: the allocator beneath a buffer pool. */
@NullMarked
package io.verbs4j.internal.pool;

import org.jspecify.annotations.NullMarked;

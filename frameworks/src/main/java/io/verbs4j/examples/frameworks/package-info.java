/** Frameworks that are built on Netty, moved to RDMA. */
@NullMarked
package io.verbs4j.examples.frameworks;

import org.jspecify.annotations.NullMarked;

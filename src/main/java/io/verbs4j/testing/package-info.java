/** Help for testing your own RDMA code without a NIC. */
@NullMarked
package io.verbs4j.testing;

import org.jspecify.annotations.NullMarked;

/** Finds out why RDMA does not work on a host. */
@NullMarked
package io.verbs4j.cli.doctor;

import org.jspecify.annotations.NullMarked;

/** RDMA verbs for Java. Start at {@link io.verbs4j.Rdma}. */
@NullMarked
package io.verbs4j;

import org.jspecify.annotations.NullMarked;

/** Whole messages and byte streams over RDMA, with flow control, orderly endings and limits. */
@NullMarked
package io.verbs4j.message;

import org.jspecify.annotations.NullMarked;

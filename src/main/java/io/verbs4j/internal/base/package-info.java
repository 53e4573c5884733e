/** What any package may use: deadlines, threads, the logger and settings. No RDMA, and no native call. */
@NullMarked
package io.verbs4j.internal.base;

import org.jspecify.annotations.NullMarked;

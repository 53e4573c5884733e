/** Reproduces a leak of pinned memory in a child JVM. */
@NullMarked
package io.verbs4j.cli.leak;

import org.jspecify.annotations.NullMarked;

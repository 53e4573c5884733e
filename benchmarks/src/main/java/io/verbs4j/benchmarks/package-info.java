/** Benchmarks of verbs4j through its public API. Start them with {@code benchmarks/run}. */
@NullMarked
package io.verbs4j.benchmarks;

import org.jspecify.annotations.NullMarked;

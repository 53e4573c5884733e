/** Runs a test whose other end is a stock C tool. */
@NullMarked
package io.verbs4j.cli.stock;

import org.jspecify.annotations.NullMarked;

/** Comparing two saved runs. */
@NullMarked
package io.verbs4j.cli.compare;

import org.jspecify.annotations.NullMarked;

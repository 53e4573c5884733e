/** Runs a test whose other ends are verbs4j too: their handshake, and the order of the rounds. */
@NullMarked
package io.verbs4j.cli.run;

import org.jspecify.annotations.NullMarked;

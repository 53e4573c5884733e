/** A block server and its client, as a shuffle service would have them. */
@NullMarked
package io.verbs4j.examples.blocks;

import org.jspecify.annotations.NullMarked;

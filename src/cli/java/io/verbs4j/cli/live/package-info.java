/** Commands that look at a running host or process. */
@NullMarked
package io.verbs4j.cli.live;

import org.jspecify.annotations.NullMarked;

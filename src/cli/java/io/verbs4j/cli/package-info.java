/** The commands. They use the library's public API only, and are no part of it. */
@NullMarked
package io.verbs4j.cli;

import org.jspecify.annotations.NullMarked;
